//! The demand-dependence graph of the weir compiler, and its rewrites.
