/* What start.s and the heap need, for a script that does not say. */
PROVIDE(__data_start = ADDR(.data));
PROVIDE(__data_load_start = LOADADDR(.data));
PROVIDE(__data_size = (SIZEOF(.data) + 1) & ~1);
PROVIDE(__bss_start = ADDR(.bss));
PROVIDE(__bss_size = (SIZEOF(.bss) + 1) & ~1);
PROVIDE(__heap_start = ADDR(.bss) + ((SIZEOF(.bss) + 1) & ~1));
