# The start of a program under qemu-riscv32, and its way to that emulator's system calls.
	.section .text._start,"ax"
	.globl _start
_start:
	.option push
	.option norelax
	la gp, __global_pointer$
	.option pop
	la tp, __tls_base
	call __libc_init_array
	lw a0, 0(sp)
	addi a1, sp, 4
	call main
	tail exit

# long __weir_system_call(long, long, long, long number)
	.section .text.__weir_system_call,"ax"
	.globl __weir_system_call
__weir_system_call:
	mv a7, a3
	ecall
	ret
