#line 40 "renamed.c"
#error this configuration is "wrong"
