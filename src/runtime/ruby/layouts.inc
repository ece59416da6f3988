// Written by ./dev layouts from each version's headers. Do not edit.

#if defined(__aarch64__)
// 3.1.2 (aarch64)
{
    .major = 3, .minor = 1, .patch = 2, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 584, .walk.ractor_threads = 312, .walk.thread_vm = 32,
    .walk.thread_context = 40, .walk.native_pthread = 80, .walk.native_tid = 88,
    .thread_ractor = 24, .thread_name = 360, .context_thread = 48, .walk.frame_size = 64,
    .body_lines = 120, .body_parent = 168, .line_entry_size = 12, .first_line_is_tagged = 1,
    .last_operator_id = 169, .string.place_flag = 0x2000, .string.heap_length = 16,
    .string.length_mask = 0x7c000, .string.embedded = 16, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x18000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_TABLE, .class.extension = 24,
    .class.variables = 8, .table.start = 32, .table.bound = 40, .table.entries = 48,
},
#endif

#if defined(__x86_64__)
// 3.1.2 (x86_64)
{
    .major = 3, .minor = 1, .patch = 2, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 568, .walk.ractor_threads = 304, .walk.thread_vm = 32,
    .walk.thread_context = 40, .walk.native_pthread = 80, .walk.native_tid = 88,
    .thread_ractor = 24, .thread_name = 352, .context_thread = 48, .walk.frame_size = 64,
    .body_lines = 120, .body_parent = 168, .line_entry_size = 12, .first_line_is_tagged = 1,
    .last_operator_id = 169, .string.place_flag = 0x2000, .string.heap_length = 16,
    .string.length_mask = 0x7c000, .string.embedded = 16, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x18000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_TABLE, .class.extension = 24,
    .class.variables = 8, .table.start = 32, .table.bound = 40, .table.entries = 48,
},
#endif

#if defined(__aarch64__)
// 3.2.0 (aarch64)
{
    .major = 3, .minor = 2, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 584, .walk.ractor_threads = 312, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 8,
    .walk.native_tid = 16, .thread_ractor = 24, .thread_name = 312, .context_thread = 48,
    .walk.frame_size = 64, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_SHAPE, .class.variables = 32,
    .shape.vm_list = 392, .shape.size = 32, .shape.name = 8, .shape.next_index = 16,
    .shape.parent = 28, .shape.id_shift = 32,
},
#endif

#if defined(__x86_64__)
// 3.2.0 (x86_64)
{
    .major = 3, .minor = 2, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 568, .walk.ractor_threads = 304, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 8,
    .walk.native_tid = 16, .thread_ractor = 24, .thread_name = 304, .context_thread = 48,
    .walk.frame_size = 64, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_SHAPE, .class.variables = 32,
    .shape.vm_list = 376, .shape.size = 32, .shape.name = 8, .shape.next_index = 16,
    .shape.parent = 28, .shape.id_shift = 32,
},
#endif

#if defined(__aarch64__)
// 3.3.0 (aarch64)
{
    .major = 3, .minor = 3, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 448, .walk.ractor_threads = 264, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 440, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__x86_64__)
// 3.3.0 (x86_64)
{
    .major = 3, .minor = 3, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 432, .walk.ractor_threads = 256, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 432, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__aarch64__)
// 3.3.8 (aarch64)
{
    .major = 3, .minor = 3, .patch = 8, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 448, .walk.ractor_threads = 264, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 440, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__x86_64__)
// 3.3.8 (x86_64)
{
    .major = 3, .minor = 3, .patch = 8, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 432, .walk.ractor_threads = 256, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 432, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 169, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x1000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__aarch64__)
// 3.4.0 (aarch64)
{
    .major = 3, .minor = 4, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 448, .walk.ractor_threads = 264, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 456, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 170, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__x86_64__)
// 3.4.0 (x86_64)
{
    .major = 3, .minor = 4, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 432, .walk.ractor_threads = 256, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 448, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 170, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__aarch64__)
// 3.4.5 (aarch64)
{
    .major = 3, .minor = 4, .patch = 5, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 448, .walk.ractor_threads = 264, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 456, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 170, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__x86_64__)
// 3.4.5 (x86_64)
{
    .major = 3, .minor = 4, .patch = 5, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 432, .walk.ractor_threads = 256, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 448, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 160, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 170, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 128,
},
#endif

#if defined(__aarch64__)
// 4.0.0 (aarch64)
{
    .major = 4, .minor = 0, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 376, .walk.ractor_threads = 192, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 456, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 168, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 171, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 136,
},
#endif

#if defined(__x86_64__)
// 4.0.0 (x86_64)
{
    .major = 4, .minor = 0, .patch = 0, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 360, .walk.ractor_threads = 184, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 448, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 168, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 171, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 136,
},
#endif

#if defined(__aarch64__)
// 4.0.6 (aarch64)
{
    .major = 4, .minor = 0, .patch = 6, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 384, .walk.ractor_threads = 192, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 464, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 168, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 171, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 136,
},
#endif

#if defined(__x86_64__)
// 4.0.6 (x86_64)
{
    .major = 4, .minor = 0, .patch = 6, .walk.vm_ractors = 8, .walk.vm_main_thread = 40,
    .walk.ractor_link = 368, .walk.ractor_threads = 184, .walk.thread_vm = 32,
    .walk.thread_context = 48, .walk.thread_native = 40, .walk.native_pthread = 16,
    .walk.native_tid = 24, .thread_ractor = 24, .thread_name = 456, .context_thread = 48,
    .walk.frame_size = 56, .body_lines = 112, .body_parent = 168, .line_entry_size = 12,
    .first_line_is_tagged = 0, .last_operator_id = 171, .string.place_flag = 0x2000,
    .string.heap_length = 16, .string.embedded = 24, .string.heap_data = 24,
    .array.place_flag = 0x2000, .array.embedded_value = 0x2000, .array.length_mask = 0x3f8000,
    .array.embedded = 16, .array.heap_length = 16, .array.heap_data = 32,
    .class.singleton_flag = 0x2000, .class.style = RUBY_CLASS_MEMBERS, .class.path = 152,
    .class.attached = 136,
},
#endif
