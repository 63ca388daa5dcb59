/* The memory of a program that is linked for no part: code, data and stack share all that 16 bits reach. */
MEMORY {
  ram (rwx) : ORIGIN = 0x0200, LENGTH = 0xfdc0
  vectors   : ORIGIN = 0xffe0, LENGTH = 0x0020
}
REGION_ALIAS("rom", ram);
