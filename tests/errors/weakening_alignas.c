_Alignas(1) int loose;
