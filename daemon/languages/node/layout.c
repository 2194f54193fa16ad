#include "daemon/languages/node/layout.h"

/* No offset, index or type of those below comes near it. */
#define MOST_VALUE 4096
#define SPELLINGS 3

static const struct constant {
    size_t member;
    const char *names[SPELLINGS]; /* the type of a field is part of its name, and changes */
    uint32_t otherwise;           /* unless 0, its value in the versions that do not export it */
} constants[] = {
#define CONSTANT(member, otherwise, ...)                                                                     \
    {                                                                                                        \
        offsetof(struct layout, member), {__VA_ARGS__}, otherwise                                            \
    }
    CONSTANT(shared_type, 0, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
    CONSTANT(script_type, 0, "type_Script__SCRIPT_TYPE"),
    CONSTANT(scope_type, 0, "type_ScopeInfo__SCOPE_INFO_TYPE"),
    CONSTANT(code_type, 0, "type_Code__CODE_TYPE"),
    CONSTANT(bytecode_type, 0, "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
    CONSTANT(instructions_type, 0, "type_InstructionStream__INSTRUCTION_STREAM_TYPE"),
    CONSTANT(async_type, MOST_VALUE, "type_JSAsyncFunctionObject__JS_ASYNC_FUNCTION_OBJECT_TYPE"),
    CONSTANT(promise_type, MOST_VALUE, "type_JSPromise__JS_PROMISE_TYPE"),
    CONSTANT(reaction_type, MOST_VALUE, "type_PromiseReaction__PROMISE_REACTION_TYPE"),
    CONSTANT(capability_type, MOST_VALUE, "type_PromiseCapability__PROMISE_CAPABILITY_TYPE"),
    CONSTANT(object_type, MOST_VALUE, "type_JSObject__JS_OBJECT_TYPE"),
    CONSTANT(array_type, MOST_VALUE, "type_JSArray__JS_ARRAY_TYPE"),
    CONSTANT(descriptors_start, 24, "class_DescriptorArray__header_size__uintptr_t"),
    CONSTANT(function_context, MOST_VALUE, "class_JSFunction__context__Context"),
    CONSTANT(function_shared, 0, "class_JSFunction__shared__SharedFunctionInfo"),
    CONSTANT(shared_name, 0, "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_",
             "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_",
             "class_SharedFunctionInfo__name_or_scope_info__Object"),
    CONSTANT(shared_script, 0, "class_SharedFunctionInfo__script__Tagged_HeapObject_",
             "class_SharedFunctionInfo__script__HeapObject",
             "class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
    CONSTANT(shared_flags, 0, "class_SharedFunctionInfo__flags__int"),
    CONSTANT(code_size, 56, "class_Code__instruction_size__int"),
    CONSTANT(instructions_start, 0, "class_InstructionStream__instruction_start__uintptr_t"),
    CONSTANT(bytecode_start, 0, "class_BytecodeArray__data__uintptr_t"),
    CONSTANT(scope_variables, 0, "scopeinfo_idx_first_vars"),
    CONSTANT(deopt_literals, 0, "DeoptimizationDataLiteralArrayIndex"),
    CONSTANT(deopt_shared, 0, "DeoptimizationDataWrappedSharedFunctionInfoIndex",
             "DeoptimizationDataSharedFunctionInfoWrapperIndex", "DeoptimizationDataSharedFunctionInfoIndex"),
    CONSTANT(deopt_inlinings, 0, "DeoptimizationDataInliningPositionsIndex"),
    CONSTANT(wasm_frame, MOST_VALUE, "frametype_WasmFrame"),
#undef CONSTANT
};

/* 0 if it is absent. */
static uint32_t value_of(const struct remote *remote, const char *prefix, const char *name)
{
    g_autofree char *symbol = g_strconcat(prefix, name, NULL);
    uint64_t address = remote_address(remote, symbol);
    return address ? (uint32_t)remote_number(remote, address, sizeof(uint32_t)) : 0;
}

static void read_bytecode_sizes(const struct remote *remote, struct layout *layout)
{
    struct remote_symbol table;
    if (remote->find_symbol(remote, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE", &table) &&
        table.size <= sizeof(layout->bytecode_sizes) &&
        remote_read(remote, table.address, layout->bytecode_sizes, table.size))
        layout->bytecode_count = (uint32_t)table.size / 3;
}

int layout_read(const struct remote *remote, struct layout *layout, struct error *error)
{
    struct layout found = {.major = value_of(remote, "_ZN2v88internal7Version", "6major_E"),
                           .minor = value_of(remote, "_ZN2v88internal7Version", "6minor_E")};
    if (!found.major)
        return error_set(error, -ENOTSUP, "it does not export the version of its V8");
    if (!layout_since(&found, 11, 3))
        return error_set(error, -ENOTSUP, "it is older than Node 20 (V8 %u.%u)", found.major, found.minor);
#ifndef __x86_64__
    return error_set(error, -ENOTSUP, "its frames are read on x86-64 only");
#endif
    for (const struct constant *row = constants; row < constants + G_N_ELEMENTS(constants); row++) {
        uint32_t value = 0;
        for (int i = 0; i < SPELLINGS && row->names[i] && !value; i++)
            value = value_of(remote, "v8dbg_", row->names[i]);
        value = value ?: row->otherwise;
        if (!value || value > MOST_VALUE)
            return error_set(error, -ENOTSUP, "its V8 %u.%u does not export v8dbg_%s", found.major,
                             found.minor, row->names[0]);
        G_STRUCT_MEMBER(uint32_t, &found, row->member) = value;
    }
    if (value_of(remote, "v8dbg_", "TaggedSize") != sizeof(uint64_t))
        return error_set(error, -ENOTSUP, "it was built with compressed pointers");
    read_bytecode_sizes(remote, &found);
    *layout = found;
    return 0;
}
