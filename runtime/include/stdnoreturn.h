/* Functions that do not return (C11 7.23). */
#ifndef _WEIR_STDNORETURN_H
#define _WEIR_STDNORETURN_H

#define noreturn _Noreturn

#endif
