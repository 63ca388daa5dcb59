// Defines names by aliases. The other half uses them, and replaces the weak one.
int values[2] = {3, 4};
extern int same_values[2] __attribute__((alias("values")));

static int one(void) { return 1; }
int first(void) __attribute__((alias("one")));
int hook(void) __attribute__((weak, alias("one")));

int call_hook(void) { return hook(); }
