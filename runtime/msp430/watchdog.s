; Holds the watchdog while memory is initialized, and then restarts it. Only a part with much RAM needs this: the
; watchdog runs from reset, and fires after 32,768 cycles.

        .section .init2,"axR",@progbits
        .globl  __hold_watchdog
__hold_watchdog:
        mov.b   &__WDTCTL, r10
        mov     #0x5a80, &__WDTCTL

        .section .init6,"axR",@progbits
        bis     #0x5a08, r10
        mov     r10, &__WDTCTL
