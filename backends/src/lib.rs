//! The back ends of the weir compiler: from blocks to object files.
