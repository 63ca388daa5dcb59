_Thread_local int counter;
