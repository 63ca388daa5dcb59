; From reset to main, and from its return to a halt. The sections .init0 to .init9 run in order, each falling into the
; next; a program may add its own code to the odd ones.

        .section .resetvec,"axR",@progbits
        .globl  __reset_vector
__reset_vector:
        .short  _start

        .section .init0,"axR",@progbits
        .globl  _start
_start: mov     #__stack, r1

        .section .init4,"axR",@progbits
        mov     #__data_size, r12
        jmp     2f
1:      mov     __data_load_start(r12), __data_start(r12)
2:      decd    r12
        jc      1b

        mov     #__bss_size, r12
        jmp     2f
1:      clr     __bss_start(r12)
2:      decd    r12
        jc      1b

        .section .init8,"axR",@progbits
        mov     #__init_array_start, r10
        jmp     2f
1:      mov     @r10+, r12
        call    r12
2:      cmp     #__init_array_end, r10
        jne     1b

        .section .init9,"axR",@progbits
        clr     r12
        call    #main
        .weak   exit
exit:   mov     #__fini_array_end, r10
        jmp     2f
1:      decd    r10
        mov     @r10, r12
        call    r12
2:      cmp     #__fini_array_start, r10
        jne     1b
        .globl  _exit
_exit:  dint
1:      jmp     1b
