// A program that embeds Python. It is built without -fPIC, so it holds its own copies of the types
// that it names, and the library's are never used.
#include <Python.h>

__attribute__((noinline)) static int host_runs_script(const char *source)
{
    PyObject *code = Py_CompileString(source, "<host>", Py_file_input);
    PyObject *globals = PyModule_GetDict(PyImport_AddModule("__main__"));
    int is_sound = code && PyCode_Check(code) && PyDict_CheckExact(globals) &&
                   !PyUnicode_CheckExact(code) && PyEval_EvalCode(code, globals, globals);
    return !is_sound;
}

int main(int argc, char **argv)
{
    Py_Initialize();
    return argc != 2 || host_runs_script(argv[1]) || Py_FinalizeEx();
}
