/* A static Linux image for qemu-riscv32, with 64 MiB of heap. The one thread uses .tdata in place. */
ENTRY(_start)
PHDRS { text PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); tls PT_TLS; }
SECTIONS {
  . = 0x10000;
  .text : { *(.text .text.*) } :text
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  . = ALIGN(0x1000);
  .tdata : { __tls_base = .; *(.tdata .tdata.*) } :data :tls
  .tbss : { *(.tbss .tbss.* .tcommon) } :data :tls
  .data (ALIGN(64) + SIZEOF(.tbss) + 64) & ~63 : {
    __init_array_start = .; KEEP(*(SORT(.init_array.*) .init_array)) __init_array_end = .;
    __fini_array_start = .; KEEP(*(SORT(.fini_array.*) .fini_array)) __fini_array_end = .;
    __preinit_array_start = .; __preinit_array_end = .;
    *(.data .data.* .got .got.*)
    __global_pointer$ = . + 0x800;
    *(.sdata .sdata.*)
  } :data
  .bss : {
    *(.sbss .sbss.* .bss .bss.* COMMON)
    . = ALIGN(16); __heap_start = .; . += 64M; __heap_end = .;
  }
  /DISCARD/ : { *(.eh_frame) }
}
