# The address of picolibc's thread-local errno. It is not compressed, so that it serves every processor.
	.option norvc
	.section .text.__errno_location,"ax"
	.weak __errno_location
__errno_location:
	lui a0, %tprel_hi(errno)
	add a0, a0, tp, %tprel_add(errno)
	addi a0, a0, %tprel_lo(errno)
	ret
