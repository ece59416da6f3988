// Prints a struct python_row for the CPython whose headers it is compiled against:
//
//     ./dev layouts python PREFIX/include/python3.14
#define Py_BUILD_CORE 1
#include <Python.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))
#if PY_MAJOR_VERSION != 3 || !SINCE(9)
#error "CPython 3.9 is the oldest that can be read"
#endif

#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

#include "probe.h"

#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED 1
#else
#define IS_FREE_THREADED 0
#endif

#define AT(field, type, member) OFFSET(layout.field, type, member)
#define IS(field, value) VALUE(layout.field, value)

// What the runtime publishes is read from it, and so may move in any release.
#if SINCE(13)
#define PUBLISHED(field, entry, type, member) OFFSET(published.field, _Py_DebugOffsets, entry)
#else
#define PUBLISHED(field, entry, type, member) AT(field, type, member)
#endif

/** The bits that `member` = 1 sets in the 32-bit word `word`. */
#define MASK(type, word, member)                                                                   \
    ({                                                                                             \
        type value;                                                                                \
        uint32_t bits;                                                                             \
        memset(&value, 0, sizeof value);                                                           \
        value.word.member = 1;                                                                     \
        memcpy(&bits, &value.word, sizeof bits);                                                   \
        bits;                                                                                      \
    })

static void print_threads(void)
{
    PUBLISHED(stack.runtime.interpreters, runtime_state.interpreters_head, _PyRuntimeState,
              interpreters.head);
    PUBLISHED(stack.interpreter.next, interpreter_state.next, PyInterpreterState, next);
    PUBLISHED(stack.thread.next, thread_state.next, PyThreadState, next);
    PUBLISHED(stack.thread.interpreter, thread_state.interp, PyThreadState, interp);
    PUBLISHED(stack.thread.pthread, thread_state.thread_id, PyThreadState, thread_id);
#if SINCE(11)
    PUBLISHED(stack.interpreter.threads, interpreter_state.threads_head, PyInterpreterState,
              threads.head);
    PUBLISHED(stack.thread.tid, thread_state.native_thread_id, PyThreadState, native_thread_id);
#else
    AT(stack.interpreter.threads, PyInterpreterState, tstate_head);
    AT(stack.thread.frame, PyThreadState, frame);
    AT(stack.thread.tracing, PyThreadState, tracing);
#endif

#if SINCE(12)
    PUBLISHED(modules, interpreter_state.imports_modules, PyInterpreterState, imports.modules);
    PUBLISHED(stack.thread.status, thread_state.status, PyThreadState, _status);
    IS(stack.thread.active_bit, MASK(PyThreadState, _status, active));
#else
    AT(modules, PyInterpreterState, modules);
    AT(stack.runtime.gil_holder, _PyRuntimeState, gilstate.tstate_current);
#endif

#if SINCE(13)
    PUBLISHED(stack.thread.frame, thread_state.current_frame, PyThreadState, current_frame);
#elif SINCE(11)
    AT(stack.thread.cframe, PyThreadState, cframe);
    AT(stack.cframe.frame, _PyCFrame, current_frame);
    AT(stack.cframe.previous, _PyCFrame, previous);
#elif SINCE(10)
    AT(stack.thread.cframe, PyThreadState, cframe);
    AT(stack.cframe.previous, CFrame, previous);
#endif
#if SINCE(15)
    PUBLISHED(stack.thread.base_frame, thread_state.base_frame, PyThreadState, base_frame);
#endif
}

#if SINCE(11)

static void print_frames(void)
{
    PUBLISHED(stack.frame.previous, interpreter_frame.previous, _PyInterpreterFrame, previous);
    PUBLISHED(stack.frame.code, interpreter_frame.executable, _PyInterpreterFrame, f_code);
    PUBLISHED(stack.frame.instruction, interpreter_frame.instr_ptr, _PyInterpreterFrame,
              prev_instr);
    PUBLISHED(stack.frame.owner, interpreter_frame.owner, _PyInterpreterFrame, owner);
    IS(stack.frame.generator_owner, FRAME_OWNED_BY_GENERATOR);
#if SINCE(14)
    IS(stack.frame.shim_owner, FRAME_OWNED_BY_INTERPRETER);
#elif SINCE(12)
    IS(stack.frame.shim_owner, FRAME_OWNED_BY_CSTACK);
#else
    AT(stack.frame.is_entry, _PyInterpreterFrame, is_entry);
    AT(stack.generator.frame, PyGenObject, gi_iframe);
    AT(stack.generator.state, PyGenObject, gi_frame_state);
    IS(stack.generator.running_state, FRAME_EXECUTING);
#endif
#if SINCE(14) && IS_FREE_THREADED
    PUBLISHED(stack.frame.copy_index, interpreter_frame.tlbc_index, _PyInterpreterFrame,
              tlbc_index);
    PUBLISHED(stack.code.copies, code_object.co_tlbc, PyCodeObject, co_tlbc);
    AT(stack.code.first_copy, _PyCodeArray, entries);
#endif
}

#else

static void print_frames(void)
{
    AT(stack.frame.previous, PyFrameObject, f_back);
    AT(stack.frame.code, PyFrameObject, f_code);
    AT(stack.frame.index, PyFrameObject, f_lasti);
    AT(stack.frame.globals, PyFrameObject, f_globals);
    AT(stack.frame.generator, PyFrameObject, f_gen);
#if SINCE(10)
    IS(stack.frame.index_unit, sizeof(_Py_CODEUNIT));
    AT(stack.frame.state, PyFrameObject, f_state);
    IS(stack.frame.running_state, FRAME_EXECUTING);
#else
    IS(stack.frame.index_unit, 1);
    AT(stack.frame.state, PyFrameObject, f_executing);
    IS(stack.frame.running_state, 1);
#endif
}

#endif

static void print_code(void)
{
    PUBLISHED(stack.code.first_line, code_object.firstlineno, PyCodeObject, co_firstlineno);
    PUBLISHED(stack.code.file, code_object.filename, PyCodeObject, co_filename);
    PUBLISHED(stack.code.name, code_object.name, PyCodeObject, co_name);
#if SINCE(10)
    PUBLISHED(stack.code.lines, code_object.linetable, PyCodeObject, co_linetable);
#else
    AT(stack.code.lines, PyCodeObject, co_lnotab);
#endif
#if SINCE(11)
    PUBLISHED(stack.code.qualified_name, code_object.qualname, PyCodeObject, co_qualname);
    PUBLISHED(stack.code.bytecode, code_object.co_code_adaptive, PyCodeObject, co_code_adaptive);
#else
    AT(stack.code.flags, PyCodeObject, co_flags);
    AT(function.code, PyFunctionObject, func_code);
    AT(function.qualified_name, PyFunctionObject, func_qualname);
    AT(function.closure, PyFunctionObject, func_closure);
    AT(function.cell_content, PyCellObject, ob_ref);
    AT(tuple_items, PyTupleObject, ob_item);
    AT(type.dict, PyTypeObject, tp_dict);
#endif
#if SINCE(12)
    AT(stack.code.version, PyCodeObject, co_version);
#endif
}

static void print_objects(void)
{
    PUBLISHED(stack.object.type, pyobject.ob_type, PyObject, ob_type);
    AT(stack.object.string_hash, PyASCIIObject, hash);
    PUBLISHED(type.name, type_object.tp_name, PyTypeObject, tp_name);
    PUBLISHED(type.flags, type_object.tp_flags, PyTypeObject, tp_flags);
    AT(type.basic_size, PyTypeObject, tp_basicsize);
    AT(type.dict_offset, PyTypeObject, tp_dictoffset);
    AT(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
    PUBLISHED(string.length, unicode_object.length, PyASCIIObject, length);
    PUBLISHED(string.state, unicode_object.state, PyASCIIObject, state);
    IS(string.kind_unit, MASK(PyASCIIObject, state, kind));
    IS(string.compact_bit, MASK(PyASCIIObject, state, compact));
    IS(string.ascii_bit, MASK(PyASCIIObject, state, ascii));
    IS(string.ascii_data, sizeof(PyASCIIObject));
    IS(string.data, sizeof(PyCompactUnicodeObject));
    PUBLISHED(bytes_data, bytes_object.ob_sval, PyBytesObject, ob_sval);
}

static void print_dicts(void)
{
    AT(dict.used, PyDictObject, ma_used);
    PUBLISHED(dict.keys, dict_object.ma_keys, PyDictObject, ma_keys);
    PUBLISHED(dict.values, dict_object.ma_values, PyDictObject, ma_values);
#if SINCE(11)
    AT(dict.first_value, PyDictValues, values);
    AT(keys.count, PyDictKeysObject, dk_nentries);
    AT(keys.indices, PyDictKeysObject, dk_indices);
    AT(keys.log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
    AT(keys.kind, PyDictKeysObject, dk_kind);
    IS(instance.managed_flag, Py_TPFLAGS_MANAGED_DICT);
#else
    // These versions do not install the header that declares it.
    struct keys {
        Py_ssize_t references, size;
        void *lookup;
        Py_ssize_t usable, count;
        char indices[];
    };
    AT(keys.count, struct keys, count);
    AT(keys.indices, struct keys, indices);
    AT(keys.size, struct keys, size);
#endif

#if SINCE(13)
    IS(instance.dict_before, -MANAGED_DICT_OFFSET);
    IS(instance.inline_flag, Py_TPFLAGS_INLINE_VALUES);
#elif SINCE(11)
    static struct {
        void *before[8];
        PyObject object;
    } instance;
    static PyTypeObject type = {.tp_flags = Py_TPFLAGS_MANAGED_DICT};
    instance.object.ob_type = &type;
#define BEFORE(locate) ((char *)&instance.object - (char *)locate(&instance.object))
#if SINCE(12)
    IS(instance.dict_before, BEFORE(_PyObject_DictOrValuesPointer));
    IS(instance.values_tag, 1);
#else
    IS(instance.dict_before, BEFORE(_PyObject_ManagedDictPointer));
    IS(instance.values_before, BEFORE(_PyObject_ValuesPointer));
#endif
#endif
}

int main(void)
{
    ROW("3.%d%s", PY_MINOR_VERSION, IS_FREE_THREADED ? "t" : "");
    VALUE(minor, PY_MINOR_VERSION);
    VALUE(is_free_threaded, IS_FREE_THREADED);
    print_threads();
    print_frames();
    print_code();
    print_objects();
    print_dicts();
    return 0;
}
