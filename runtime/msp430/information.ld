/* The information memory: a few segments of flash apart from the program's. */
SECTIONS {
  .infomem : { KEEP(*(.infomem .infomem.*)) } > infomem
  .infoa : { KEEP(*(.infoa .infoa.*)) } > infoa
  .infob : { KEEP(*(.infob .infob.*)) } > infob
  .infoc : { KEEP(*(.infoc .infoc.*)) } > infoc
  .infod : { KEEP(*(.infod .infod.*)) } > infod
}
