#include "inproc/patch.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "inproc/probe/linked_module.h"

#if defined(__x86_64__)
enum {
    JUMP_SLOT = R_X86_64_JUMP_SLOT,
    GLOB_DAT = R_X86_64_GLOB_DAT,
    ABSOLUTE = R_X86_64_64
};
#elif defined(__aarch64__)
enum {
    JUMP_SLOT = R_AARCH64_JUMP_SLOT,
    GLOB_DAT = R_AARCH64_GLOB_DAT,
    ABSOLUTE = R_AARCH64_ABS64
};
#endif

/** The loader's list at one moment. It only ever appends modules, and removes any of them. */
struct module_counts {
    uint64_t loaded, added, removed;
};

static const struct hook *tables[8];
static size_t table_count;
// The loader's count of additions, up to which modules have had a visit, and need no further one.
static uint64_t added_when_seen, added_when_done;

// ---- One module ----

/** A pass over one module's relocations, for one table. */
struct pass {
    const struct linked_module *module, *program;
    const struct hook *hooks;
    bool binds_elsewhere; // it has its own idea of one of these functions, as with RTLD_DEEPBIND
    bool replaced_stub;
};

static uintptr_t page_start(uintptr_t address)
{
    return address & ~(getauxval(AT_PAGESZ) - 1);
}

// The loader leaves a last, partial page of RELRO writable.
static bool is_sealed(const struct linked_module *module, uintptr_t slot)
{
    const Elf64_Phdr *relro = linked_module_segment(module, PT_GNU_RELRO, slot);
    return relro && slot < page_start(module->bias + relro->p_vaddr + relro->p_memsz);
}

static void replace(const struct linked_module *module, void **slot, void *old, void *replacement)
{
    void *page = (void *)page_start((uintptr_t)slot);
    bool sealed = is_sealed(module, (uintptr_t)slot);
    if (sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return;
    // A function pointer in data is the program's to change, at any time.
    __atomic_compare_exchange_n(slot, &old, replacement, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    if (sealed)
        mprotect(page, 1, PROT_READ);
}

/** Returns where a relocation puts the plain address of a symbol, if it does and we can write
 * there. */
static void **slot_of(const struct linked_module *module, const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    uintptr_t slot = module->bias + relocation->r_offset;
    if ((type != JUMP_SLOT && type != GLOB_DAT && type != ABSOLUTE) || relocation->r_addend ||
        slot % sizeof(void *))
        return NULL;
    const Elf64_Phdr *segment = linked_module_segment(module, PT_LOAD, slot);
    return segment && (segment->p_flags & PF_W) ? (void **)slot : NULL;
}

static const struct hook *hook_for(const struct pass *pass, const Elf64_Rela *relocation,
                                   const void *target)
{
    const struct linked_module *module = pass->module;
    const char *name = module->strings + module->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
    // Large C++ libraries have absolute relocations by the hundred thousand: spare their names.
    bool by_target = ELF64_R_TYPE(relocation->r_info) == ABSOLUTE;
    for (const struct hook *hook = pass->hooks; hook->name; hook++)
        if (*hook->original && (!by_target || *hook->original == target) &&
            hook->name[0] == name[0] && strcmp(hook->name, name) == 0)
            return hook;
    return NULL;
}

// Until its first call, a lazily bound slot points back into its own module's PLT.
static bool is_lazy_stub(const struct linked_module *module, const Elf64_Rela *relocation,
                         const void *target)
{
    const Elf64_Sym *symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
    return ELF64_R_TYPE(relocation->r_info) == JUMP_SLOT &&
           linked_module_segment(module, PT_LOAD, (uintptr_t)target) &&
           (uintptr_t)target != module->bias + symbol->st_value;
}

static void rewrite_slots(struct pass *pass, struct relocations relocations, bool stubs_too)
{
    const struct linked_module *module = pass->module;
    for (size_t i = 0; i < relocations.count; i++) {
        const Elf64_Rela *relocation = &relocations.items[i];
        void **slot = slot_of(module, relocation);
        if (!slot)
            continue;
        void *target = __atomic_load_n(slot, __ATOMIC_RELAXED);
        const struct hook *hook = hook_for(pass, relocation, target);
        if (!hook || !target || target == hook->replacement)
            continue;
        if (target == *hook->original) {
            replace(module, slot, target, hook->replacement);
        } else if (!is_lazy_stub(module, relocation, target)) {
            // The program's canonical PLT entry is no other function: it leads to a slot of its
            // own.
            pass->binds_elsewhere |=
                !linked_module_segment(pass->program, PT_LOAD, (uintptr_t)target);
        } else if (stubs_too) {
            replace(module, slot, target, hook->replacement);
            pass->replaced_stub = true;
        }
    }
}

// A plugin that has libpyrometer.a inside is patched like any other.
static bool is_left_alone(const struct linked_module *module)
{
#ifdef PYRO_TSAN
    // TSan calls libc on threads that it has not set up yet, where our hooks would crash in it.
    if (strcmp(module->soname, "libc.so.6") == 0)
        return true;
#endif
    static const char soname[] = "libpyrometer.so";
    return strncmp(module->soname, soname, sizeof soname - 1) == 0;
}

// ---- Every module ----

struct walk {
    struct module_counts settled;
    struct linked_module program;
    uint64_t index;
    bool replaced_stub;
};

static int count_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct module_counts *counts = context;
    *counts = (struct module_counts){counts->loaded + 1, info->dlpi_adds, info->dlpi_subs};
    return 0;
}

// glibc unmaps no module while this runs.
static int patch_module(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct walk *walk = context;
    uint64_t index = walk->index++, removed = info->dlpi_subs - walk->settled.removed;
    if (index == 0)
        walk->program = linked_module_of(info);

    // The settled modules lead the list, less any that have gone. What follows may be half loaded.
    if (removed >= walk->settled.loaded - index)
        return 1;
    uint64_t from_end = walk->settled.loaded - index - removed;
    if (added_when_done && from_end > walk->settled.added - added_when_done)
        return 0;

    struct linked_module module = linked_module_of(info);
    if (!module.symbols || is_left_alone(&module))
        return 0;
    for (size_t i = 0; i < table_count; i++) {
        struct pass pass = {.module = &module, .program = &walk->program, .hooks = tables[i]};
        rewrite_slots(&pass, module.data_relocations, false);
        rewrite_slots(&pass, module.plt_relocations, false);
        if (!pass.binds_elsewhere)
            rewrite_slots(&pass, module.plt_relocations, true);
        walk->replaced_stub |= pass.replaced_stub;
    }
    return 0;
}

// dladdr takes the lock that dlopen holds from start to end.
void patch_wait_for_loader(void)
{
    Dl_info unused;
    dladdr((void *)patch_wait_for_loader, &unused);
}

void patch_refresh(void (*wait)(void))
{
    if (!table_count)
        return;
    struct walk walk = {0};
    dl_iterate_phdr(count_module, &walk.settled);
    if (added_when_done && walk.settled.added == added_when_done)
        return;

    wait(); // a module is listed before it is relocated; after this, all that we counted are whole
    dl_iterate_phdr(patch_module, &walk);

    // A thread that was binding a stub just then will overwrite our hook, so look once more. So too
    // if the list has changed under us.
    struct module_counts after = {0};
    dl_iterate_phdr(count_module, &after);
    if (after.removed != walk.settled.removed)
        return;
    added_when_done = walk.replaced_stub ? added_when_seen : walk.settled.added;
    added_when_seen = walk.settled.added;
}

// ---- Originals ----

struct definer_query {
    const void *address;
    const char *name;
    bool defines;
};

static int ask_definer(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct definer_query *query = context;
    struct linked_module module = linked_module_of(info);
    if (!linked_module_segment(&module, PT_LOAD, (uintptr_t)query->address))
        return 0;
    query->defines = linked_module_function(&module, query->name) != NULL;
    return 1;
}

static bool module_defines(const void *address_in_module, const char *name)
{
    struct definer_query query = {.address = address_in_module, .name = name};
    dl_iterate_phdr(ask_definer, &query);
    return query.defines;
}

static void *find_original(const struct hook *hook)
{
    void *function = dlsym(RTLD_DEFAULT, hook->name);
    if (!function) {
        dlerror(); // the failure is not the host's
        return NULL;
    }
    // Where a non-PIE program takes a function's address, dlsym gives that program's PLT entry,
    // which is about to lead to the hook.
    if (!module_defines(function, hook->name))
        function = linked_function_after(function, hook->name);
    return !hook->only_of_allocator || module_defines(function, "malloc") ? function : NULL;
}

// Slots will point into this module for good, even if it is a plugin that its host closes.
static void stay_loaded(void)
{
#ifndef PYRO_PRELOAD
    // Naming dlopen would draw a warning from every static link.
    void *(*open_module)(const char *, int) = dlsym(RTLD_DEFAULT, "dlopen");
    Dl_info self, program;
    if (open_module && dladdr((void *)stay_loaded, &self) &&
        dladdr((void *)getauxval(AT_PHDR), &program) && self.dli_fbase != program.dli_fbase)
        open_module(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    dlerror();
#endif
}

void patch_find_originals(const struct hook *hooks)
{
    stay_loaded();
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (!*hook->original)
            *hook->original = find_original(hook);
}

void patch_add(const struct hook *hooks)
{
    bool installed = false;
    for (size_t i = 0; i < table_count; i++)
        installed |= tables[i] == hooks;
    if (!installed && table_count < ARRAY_LEN(tables)) {
        tables[table_count++] = hooks;
        added_when_seen = added_when_done = 0;
    }
}

void patch_install(const struct hook *hooks)
{
    patch_find_originals(hooks);
    patch_add(hooks);
    patch_refresh(patch_wait_for_loader);
}
