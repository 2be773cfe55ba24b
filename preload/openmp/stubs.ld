/* Between the code and its constants, the stubs would cost every process a page fault. */
SECTIONS { .stubs : { *(.stubs) } } INSERT AFTER .eh_frame;
