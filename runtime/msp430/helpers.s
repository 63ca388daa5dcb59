; The routines that C cannot express, or not as well: the EABI's helpers for a chip with no multiplier, and setjmp.
; They may change r11-r15, and keep r4-r10.

        .macro  routine name
        .section .text.\name,"ax",@progbits
        .p2align 1
        .weak   \name
        .type   \name,@function
\name:
        .endm

        routine __mspabi_mpyi           ; r12 * r13; one round per significant bit of r13
        mov     r12, r14
        clr     r12
1:      clrc
        rrc     r13
        jnc     2f
        add     r14, r12
2:      add     r14, r14
        tst     r13
        jne     1b
        ret

        routine __mspabi_mpyl           ; r13:r12 * r15:r14; one round per significant bit of r15:r14
        push    r10
        mov     r12, r10
        mov     r13, r11
        clr     r12
        clr     r13
1:      clrc
        rrc     r15
        rrc     r14
        jnc     2f
        add     r10, r12
        addc    r11, r13
2:      add     r10, r10
        addc    r11, r11
        tst     r14
        jne     1b
        tst     r15
        jne     1b
        pop     r10
        ret

        routine __mspabi_divu           ; r12 / r13, remainder in r14
        clr     r14
        mov     #16, r15
1:      add     r12, r12
        addc    r14, r14
        cmp     r13, r14
        jlo     2f
        sub     r13, r14
        bis     #1, r12
2:      dec     r15
        jne     1b
        ret

        routine __mspabi_remu
        call    #__mspabi_divu
        mov     r14, r12
        ret

        routine __mspabi_divul          ; r13:r12 / r15:r14, remainder in r15:r14
        push    r9
        push    r10
        clr     r10
        clr     r11
        mov     #32, r9
1:      add     r12, r12
        addc    r13, r13
        addc    r10, r10
        addc    r11, r11
        cmp     r15, r11
        jlo     3f
        jne     2f
        cmp     r14, r10
        jlo     3f
2:      sub     r14, r10
        subc    r15, r11
        bis     #1, r12
3:      dec     r9
        jne     1b
        mov     r10, r14
        mov     r11, r15
        pop     r10
        pop     r9
        ret

        routine __mspabi_remul
        call    #__mspabi_divul
        mov     r14, r12
        mov     r15, r13
        ret

; Shifts. Only the low byte of the count is read.
        .macro  shift name, count, first, second=, third=
        routine \name
        tst.b   \count
        jeq     2f
1:      \first
        \second
        \third
        dec.b   \count
        jne     1b
2:      ret
        .endm

        shift   __mspabi_slli, r13, "add r12, r12"
        shift   __mspabi_srai, r13, "rra r12"
        shift   __mspabi_srli, r13, "clrc", "rrc r12"
        shift   __mspabi_slll, r14, "add r12, r12", "addc r13, r13"
        shift   __mspabi_sral, r14, "rra r13", "rrc r12"
        shift   __mspabi_srll, r14, "clrc", "rrc r13", "rrc r12"

; The 64-bit shifts come in two conventions: the EABI's, with the value in r11:r8 and the count in r12, and C's.
        .macro  long_shift name, c_name, first, second, third, fourth, fifth=
        routine \name
        mov     r11, r15
        mov     r12, r11
        mov     r8, r12
        mov     r9, r13
        mov     r10, r14
        br      #\name\()_loop
        routine \c_name
        mov     2(r1), r11
        .weak   \name\()_loop
\name\()_loop:
        tst.b   r11
        jeq     2f
1:      \first
        \second
        \third
        \fourth
        \fifth
        dec.b   r11
        jne     1b
2:      ret
        .endm

        long_shift __mspabi_sllll, __ashldi3, "add r12, r12", "addc r13, r13", "addc r14, r14", "addc r15, r15"
        long_shift __mspabi_srall, __ashrdi3, "rra r15", "rrc r14", "rrc r13", "rrc r12"
        long_shift __mspabi_srlll, __lshrdi3, "clrc", "rrc r15", "rrc r14", "rrc r13", "rrc r12"

; These helpers take their left operand in r11:r8 and their right in r15:r12. Each becomes a call of a C function that
; takes the operands the other way round.
        .macro  wide name, body
        routine \name
        push    r11
        push    r10
        push    r9
        push    r8
        call    #\body
        add     #8, r1
        ret
        .endm

        wide    __mspabi_mpyll, __weir_mpyll
        wide    __mspabi_divull, __weir_divull
        wide    __mspabi_remull, __weir_remull
        wide    __mspabi_divlli, __weir_divlli
        wide    __mspabi_remlli, __weir_remlli
        wide    __mspabi_addd, __weir_addd
        wide    __mspabi_subd, __weir_subd
        wide    __mspabi_mpyd, __weir_mpyd
        wide    __mspabi_divd, __weir_divd
        wide    __mspabi_cmpd, __weir_cmpd

        routine __console_write         ; the simulator prints the argument of each call
        ret

        routine setjmp
        .irp    n,4,5,6,7,8,9,10
        mov     r\n, 2*\n-8(r12)
        .endr
        mov     r1, 14(r12)
        mov     0(r1), 16(r12)
        clr     r12
        ret

        routine longjmp
        .irp    n,4,5,6,7,8,9,10
        mov     @r12+, r\n
        .endr
        mov     @r12+, r1
        mov     0(r12), 0(r1)
        mov     r13, r12
        tst     r12
        jne     1f
        inc     r12
1:      ret
