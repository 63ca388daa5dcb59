int broken(void) { return; ) }
