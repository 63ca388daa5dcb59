#ifndef _WEIR_ERRNO_H
#define _WEIR_ERRNO_H

extern int errno;
#define errno errno

#define EDOM 33
#define ERANGE 34
#define EILSEQ 84

#endif
