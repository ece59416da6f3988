// Written by ./dev layouts from each version's headers. Do not edit.

// 8.1 (aarch64, x86_64)
{
    .major = 8, .minor = 1, .api = 20210902, .call_is_top = 0x20000, .call_is_generator = 0x1000000,
    .function_is_trampoline = 0x40000, .globals.current_frame = 488, .globals.stack_page_size = 480,
    .function.ops = 72, .function.op_count = 68, .function.source = 144, .generator.frame = 56,
    .generator.parent = 152, .generator.child_count = 160, .generator.only_child = 168,
    .class_name = 8, .op_line = 24,
},

// 8.2 (aarch64, x86_64)
{
    .major = 8, .minor = 2, .api = 20220829, .call_is_top = 0x20000, .call_is_generator = 0x1000000,
    .function_is_trampoline = 0x40000, .globals.current_frame = 488, .globals.stack_page_size = 480,
    .function.ops = 88, .function.op_count = 80, .function.source = 152, .generator.frame = 56,
    .generator.parent = 152, .generator.child_count = 160, .generator.only_child = 168,
    .class_name = 8, .op_line = 24,
},

// 8.3 (aarch64, x86_64)
{
    .major = 8, .minor = 3, .api = 20230831, .call_is_top = 0x20000, .call_is_generator = 0x1000000,
    .function_is_trampoline = 0x40000, .globals.current_frame = 488, .globals.stack_page_size = 480,
    .function.ops = 80, .function.op_count = 76, .function.source = 144, .generator.frame = 56,
    .generator.parent = 152, .generator.child_count = 160, .generator.only_child = 168,
    .class_name = 8, .op_line = 24,
},

// 8.4 (aarch64, x86_64)
{
    .major = 8, .minor = 4, .api = 20240924, .call_is_top = 0x20000, .call_is_generator = 0x1000000,
    .function_is_trampoline = 0x40000, .globals.current_frame = 488, .globals.stack_page_size = 480,
    .function.ops = 104, .function.op_count = 96, .function.source = 168, .generator.frame = 56,
    .generator.parent = 152, .generator.child_count = 160, .generator.only_child = 168,
    .class_name = 8, .op_line = 24,
},

// 8.5 (aarch64, x86_64)
{
    .major = 8, .minor = 5, .api = 20250925, .call_is_top = 0x20000, .call_is_generator = 0x1000000,
    .function_is_trampoline = 0x40000, .globals.current_frame = 512, .globals.stack_page_size = 504,
    .function.ops = 104, .function.op_count = 96, .function.source = 168, .generator.frame = 56,
    .generator.parent = 152, .generator.child_count = 160, .generator.only_child = 168,
    .class_name = 8, .op_line = 24,
},
