// Prints the row of a Ruby. It needs three folders: the installed headers, the one with their
// ruby/config.h, and the source tree, since the VM's own headers are not installed. A copy of those
// headers that lacks version.h needs -D RUBY_VERSION_TEENY=N.
#include "ruby/ruby.h"
#include "ruby/version.h"

#include "internal.h"
#include "internal/class.h"
#include "iseq.h"
#include "ractor_core.h"
#include "vm_core.h"

#ifndef RUBY_VERSION_TEENY
#include "version.h"
#endif

#include "../../src/runtime/ruby/invariants.h"
#include "probe.h"

#define SERIES (RUBY_API_VERSION_MAJOR * 100 + RUBY_API_VERSION_MINOR)

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " has changed")
#define SAME_PLACE(ours, our_member, theirs, member)                                               \
    SAME(offsetof(struct ours, our_member), offsetof(theirs, member))
#define INTERNAL(type) (RUBY_T_IMEMO | (type) << RUBY_FL_USHIFT)

typedef struct rb_iseq_constant_body body;

SAME(MRI_TYPE_MASK, RUBY_T_MASK);
SAME(MRI_CLASS, RUBY_T_CLASS);
SAME(MRI_MODULE, RUBY_T_MODULE);
SAME(MRI_STRING, RUBY_T_STRING);
SAME(MRI_ARRAY, RUBY_T_ARRAY);
SAME(MRI_MOVED, RUBY_T_MOVED);
SAME(MRI_INTERNAL_MASK, RUBY_T_MASK | IMEMO_MASK << RUBY_FL_USHIFT);
SAME(MRI_SPECIAL_VARIABLES, INTERNAL(imemo_svar));
SAME(MRI_METHOD_ENTRY, INTERNAL(imemo_ment));
SAME(MRI_ISEQ, INTERNAL(imemo_iseq));

SAME(MRI_FRAME_KIND_MASK, VM_FRAME_MAGIC_MASK);
SAME(MRI_FRAME_METHOD, VM_FRAME_MAGIC_METHOD);
SAME(MRI_FRAME_TOP, VM_FRAME_MAGIC_TOP);
SAME(MRI_FRAME_C_METHOD, VM_FRAME_MAGIC_CFUNC);
SAME(MRI_FRAME_C_BLOCK, VM_FRAME_MAGIC_IFUNC);
SAME(MRI_FRAME_RESCUE, VM_FRAME_MAGIC_RESCUE);
SAME(MRI_FRAME_DUMMY, VM_FRAME_MAGIC_DUMMY);
SAME(MRI_ENV_IS_LOCAL, VM_ENV_FLAG_LOCAL);
SAME(MRI_ENV_IS_ESCAPED, VM_ENV_FLAG_ESCAPED);
SAME(MRI_FRAME_ENDS_LOOP, VM_FRAME_FLAG_FINISH);
SAME(MRI_ISEQ_METHOD, ISEQ_TYPE_METHOD);
SAME(MRI_ISEQ_BLOCK, ISEQ_TYPE_BLOCK);
SAME(MRI_ISEQ_CLASS, ISEQ_TYPE_CLASS);
SAME(MRI_ISEQ_MAIN, ISEQ_TYPE_MAIN);
SAME(MRI_ISEQ_RESCUE, ISEQ_TYPE_RESCUE);
SAME(MRI_ISEQ_ENSURE, ISEQ_TYPE_ENSURE);
SAME(MRI_ID_SHIFT, RUBY_ID_SCOPE_SHIFT);

SAME(0, offsetof(rb_thread_t, lt_node));
SAME(0, offsetof(struct iseq_insn_info_entry, line_no));
SAME(2, VM_INSN_INFO_TABLE_IMPL);
SAME(-2, VM_ENV_DATA_INDEX_ME_CREF);
SAME(-1, VM_ENV_DATA_INDEX_SPECVAL);
SAME(0, VM_ENV_DATA_INDEX_FLAGS);
SAME_PLACE(mri_context, stack, rb_execution_context_t, vm_stack);
SAME_PLACE(mri_context, stack_words, rb_execution_context_t, vm_stack_size);
SAME_PLACE(mri_context, frame, rb_execution_context_t, cfp);
SAME_PLACE(mri_frame, pc, rb_control_frame_t, pc);
SAME_PLACE(mri_frame, iseq, rb_control_frame_t, iseq);
SAME_PLACE(mri_frame, ep, rb_control_frame_t, ep);
SAME_PLACE(mri_method, link, struct vm_svar, cref_or_me);
SAME_PLACE(mri_method, definition, rb_method_entry_t, def);
SAME_PLACE(mri_method, called_id, rb_method_entry_t, called_id);
SAME_PLACE(mri_method, owner, rb_method_entry_t, owner);
SAME_PLACE(mri_definition, iseq, rb_method_definition_t, body.iseq.iseqptr);
SAME_PLACE(mri_definition, id, rb_method_definition_t, original_id);
SAME_PLACE(mri_iseq, body, rb_iseq_t, body);
SAME_PLACE(mri_body, kind, body, type);
SAME_PLACE(mri_body, words, body, iseq_size);
SAME_PLACE(mri_body, instructions, body, iseq_encoded);
SAME_PLACE(mri_body, path, body, location.pathobj);
SAME_PLACE(mri_body, label, body, location.label);
SAME_PLACE(mri_body, first_line, body, location.first_lineno);
SAME_PLACE(mri_line_table, entries, struct iseq_insn_info, body);
SAME_PLACE(mri_line_table, count, struct iseq_insn_info, size);
SAME_PLACE(mri_line_table, ranks, struct iseq_insn_info, succ_index_table);

static void print_threads(void)
{
    OFFSET(walk.vm_ractors, rb_vm_t, ractor.set);
    OFFSET(walk.vm_main_thread, rb_vm_t, ractor.main_thread);
    OFFSET(walk.ractor_link, rb_ractor_t, vmlr_node);
    OFFSET(walk.ractor_threads, rb_ractor_t, threads.set);
    OFFSET(walk.thread_vm, rb_thread_t, vm);
    OFFSET(walk.thread_context, rb_thread_t, ec);
#if SERIES >= 302
    OFFSET(walk.thread_native, rb_thread_t, nt);
    OFFSET(walk.native_pthread, struct rb_native_thread, thread_id);
    OFFSET(walk.native_tid, struct rb_native_thread, tid);
#else
    OFFSET(walk.native_pthread, rb_thread_t, thread_id);
    OFFSET(walk.native_tid, rb_thread_t, tid);
#endif
    OFFSET(thread_ractor, rb_thread_t, ractor);
    OFFSET(thread_name, rb_thread_t, name);
    OFFSET(context_thread, rb_execution_context_t, thread_ptr);
}

static void print_code(void)
{
    SIZE(walk.frame_size, rb_control_frame_t);
    OFFSET(body_lines, body, insns_info);
    OFFSET(body_parent, body, parent_iseq);
    SIZE(line_entry_size, struct iseq_insn_info_entry);
    VALUE(first_line_is_tagged, sizeof(((rb_iseq_location_t *)0)->first_lineno) == 8);
    VALUE(last_operator_id, tLAST_OP_ID);
}

static void print_sequences(void)
{
    BITS(string.place_flag, RSTRING_NOEMBED);
#if SERIES >= 303
    OFFSET(string.heap_length, struct RString, len);
#else
    OFFSET(string.heap_length, struct RString, as.heap.len);
#endif
#if SERIES == 301
    BITS(string.length_mask, RSTRING_EMBED_LEN_MASK);
#endif
    OFFSET(string.embedded, struct RString, as.embed.ary);
    OFFSET(string.heap_data, struct RString, as.heap.ptr);

    BITS(array.place_flag, RARRAY_EMBED_FLAG);
    BITS(array.embedded_value, RARRAY_EMBED_FLAG);
    BITS(array.length_mask, RARRAY_EMBED_LEN_MASK);
    OFFSET(array.embedded, struct RArray, as.ary);
    OFFSET(array.heap_length, struct RArray, as.heap.len);
    OFFSET(array.heap_data, struct RArray, as.heap.ptr);
}

static void print_classes(void)
{
    BITS(class.singleton_flag, RUBY_FL_SINGLETON);
#if SERIES >= 303
    puts("class.style RUBY_CLASS_MEMBERS");
    OFFSET(class.path, struct RClass_and_rb_classext_t, classext.classpath);
    OFFSET(class.attached, struct RClass_and_rb_classext_t,
           classext.as.singleton_class.attached_object);
#elif SERIES == 302
    puts("class.style RUBY_CLASS_SHAPE");
    VALUE(class.variables, sizeof(struct RClass) + offsetof(rb_classext_t, iv_ptr));
    OFFSET(shape.vm_list, rb_vm_t, shape_list);
    SIZE(shape.size, rb_shape_t);
    OFFSET(shape.name, rb_shape_t, edge_name);
    OFFSET(shape.next_index, rb_shape_t, next_iv_index);
    OFFSET(shape.parent, rb_shape_t, parent_id);
    VALUE(shape.id_shift, SHAPE_FLAG_SHIFT);
#else
    puts("class.style RUBY_CLASS_TABLE");
    OFFSET(class.extension, struct RClass, ptr);
    OFFSET(class.variables, rb_classext_t, iv_tbl);
    OFFSET(table.start, st_table, entries_start);
    OFFSET(table.bound, st_table, entries_bound);
    OFFSET(table.entries, st_table, entries);
#endif
}

int main(void)
{
    ROW("%d.%d.%d", RUBY_API_VERSION_MAJOR, RUBY_API_VERSION_MINOR, RUBY_VERSION_TEENY);
    VALUE(major, RUBY_API_VERSION_MAJOR);
    VALUE(minor, RUBY_API_VERSION_MINOR);
    VALUE(patch, RUBY_VERSION_TEENY);
    print_threads();
    print_code();
    print_sequences();
    print_classes();
    return 0;
}
