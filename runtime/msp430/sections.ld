/* Where the sections go, given a memory map with the regions rom and ram. The driver adds the vector table. */
ENTRY(_start)
SECTIONS {
  .text : {
    KEEP(*(SORT(.init[0-9])))
    *(.text .text.* .lowtext)
  } > rom
  .rodata : { *(.rodata .rodata.*) . = ALIGN(2); } > rom
  .init_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*))) KEEP(*(.init_array)) } > rom
  .fini_array : { KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*))) KEEP(*(.fini_array)) } > rom
  .data : ALIGN(2) { *(.data .data.*) . = ALIGN(2); } > ram AT> rom
  .bss (NOLOAD) : ALIGN(2) { *(.bss .bss.* COMMON) . = ALIGN(2); } > ram
  .noinit (NOLOAD) : ALIGN(2) { *(.noinit .noinit.*) . = ALIGN(2); __heap_start = .; } > ram
  /DISCARD/ : { *(.eh_frame .note.GNU-stack) }
}
__stack = ORIGIN(ram) + LENGTH(ram);
