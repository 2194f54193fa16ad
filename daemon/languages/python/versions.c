#include "daemon/languages/python/versions.h"

#include <glib.h>

/* clang-format off */
static const struct python_version versions[] = {
    {10, {PYTHON_EACH_ENTERS, .state_frame = 24, .state_cframe = 48, .cframe_previous = 8,
          .frame_previous = 24, .frame_code = 32, .frame_position = 96,
          .code_file = 104, .code_name = 112, .code_lines = 120, .code_first_line = 40,
          .text_ascii = 48, .text_other = 72, .interpreter_threads = 8, .interpreter_collecting = 816,
          .interpreter_runtime = 16, .runtime_gil = 352, .runtime_interpreters = 32},
     .state_thread = 176, .interpreter_modules = 856,
     .coroutine_frame = 16, .coroutine_state = 108, .frame_locals = 352, .suspended = 0xff},
    {11, {PYTHON_ENTRY_FLAG, .state_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
          .frame_previous = 48, .frame_code = 32, .frame_position = 56, .frame_entry = 68,
          .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 72, .code_instructions = 184,
          .text_ascii = 48, .text_other = 72, .interpreter_threads = 16, .interpreter_collecting = 848,
          .interpreter_runtime = 40, .runtime_gil = 360, .runtime_interpreters = 40},
     .state_thread = 152, .interpreter_modules = 888,
     .coroutine_frame = 80, .coroutine_state = 75, .frame_locals = 72, .suspended = 0xff},
    {12, {PYTHON_ENTRY_FRAMES, .state_cframe = 56,
          .frame_previous = 8, .frame_position = 56, .frame_entry = 70,
          .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_instructions = 192,
          .text_ascii = 40, .text_other = 56, .interpreter_threads = 72, .interpreter_collecting = 312,
          .interpreter_gil = 384, .runtime_interpreters = 40},
     .state_thread = 136, .interpreter_modules = 944,
     .coroutine_frame = 72, .coroutine_state = 67, .frame_locals = 72, .suspended = 0xff},
    {13, {PYTHON_ENTRY_FRAMES, .state_frame = 72,
          .frame_previous = 8, .frame_position = 56, .frame_entry = 70,
          .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_instructions = 200,
          .text_ascii = 40, .text_other = 56, .interpreter_threads = 7344, .interpreter_collecting = 7600,
          .interpreter_gil = 16, .interpreter_next = 7264},
     .state_thread = 152, .interpreter_modules = 7656,
     .coroutine_frame = 72, .coroutine_state = 67, .frame_locals = 72, .suspended = 0xff},
    {14, {PYTHON_ENTRY_FRAMES, .state_frame = 72,
          .frame_previous = 8, .frame_position = 56, .frame_entry = 74,
          .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_instructions = 208,
          .text_ascii = 40, .text_other = 56, .interpreter_threads = 7344, .interpreter_collecting = 7600,
          .interpreter_gil = 16, .interpreter_next = 7272},
     .state_thread = 152, .state_tasks = 880,
     .coroutine_frame = 72, .coroutine_state = 67, .frame_locals = 80, .suspended = 0xff},
    {15, {PYTHON_ENTRY_FRAMES, .state_frame = 72,
          .frame_previous = 8, .frame_position = 56, .frame_entry = 74,
          .code_file = 112, .code_name = 128, .code_lines = 136, .code_first_line = 68, .code_instructions = 208,
          .text_ascii = 40, .text_other = 56, .interpreter_threads = 7336, .interpreter_collecting = 7512,
          .interpreter_gil = 16, .interpreter_next = 7264},
     .state_thread = 176, .state_tasks = 1048,
     .coroutine_frame = 72, .coroutine_state = 67, .frame_locals = 80, .suspended = 2},
};
/* clang-format on */

const struct python_version *python_version(unsigned minor)
{
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if (versions[i].minor == minor)
            return &versions[i];
    return NULL;
}
