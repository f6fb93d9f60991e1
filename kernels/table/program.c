#include "kernels/table/program.h"

static bool operands_are_sound(const Program *program, const Instruction *instruction) {
    bool follows_result =
        instruction > program->host_code && opcode_has_result(instruction[-1].opcode);

    for (int operand = 0; operand < 3; operand++) {
        int kind = instruction->kinds[operand];
        if (kind == OPERAND_REGISTER
                ? (uint64_t)instruction->operands[operand] >= program->registers
            : kind == OPERAND_PREVIOUS ? !follows_result || operand > 0
                                       : kind != OPERAND_CONSTANT)
            return false;
    }
    return instruction->target == NO_REGISTER || instruction->target < program->registers;
}

static bool sink_is_sound(const Program *program) {
    const SinkShape *sink = &program->sink;

    return (unsigned)sink->kind <= SINK_ROWS && sink->slots >= 1 && sink->slots <= MAX_SINK_SLOTS &&
           sink->words >= 1 && sink->words <= MAX_SINK_WORDS && sink->key_words <= sink->words &&
           (sink->kind != SINK_HASH || sink->key_words <= program->registers);
}

bool program_is_sound(const Program *program, const LookupTable *host_tables, uint32_t table_count,
                      uint32_t scan_columns) {
    bool has_target = false, reads_table = !program->input.words;

    if (scan_columns > MAX_SCAN_COLUMNS || program->length > MAX_INSTRUCTIONS ||
        program->registers > MAX_REGISTERS || !sink_is_sound(program))
        return false;
    for (uint32_t at = 0; at < program->length; at++) {
        const Instruction *instruction = &program->host_code[at];
        uint32_t index = instruction->index;
        bool is_sound;

        switch (instruction->opcode) {
        case OP_LOOKUP:
        case OP_SEARCH:
        case OP_TEXT:
            is_sound = index < table_count &&
                       (instruction->opcode == OP_TEXT) == (host_tables[index].function != NULL) &&
                       (instruction->opcode != OP_SEARCH || host_tables[index].bits == 64);
            break;
        case OP_LOAD:
            is_sound = reads_table && index < scan_columns &&
                       (uint64_t)instruction->operands[0] <= MAX_DECIMAL_SCALE;
            break;
        case OP_LOAD_NULL:
        case OP_FILTER_RANGE:
            is_sound = reads_table && index < scan_columns &&
                       !(has_target && instruction->opcode == OP_FILTER_RANGE);
            break;
        case OP_LOAD_LOCATION:
            is_sound = reads_table && index == LOCATION_COLUMN;
            break;
        case OP_LOAD_WORD:
            is_sound = index < program->input.words_per_slot;
            break;
        case OP_FILTER:
        case OP_FAIL_IF:
        case OP_FIND_TARGET:
            is_sound = !has_target;
            has_target = instruction->opcode == OP_FIND_TARGET;
            break;
        case OP_WRITE:
            is_sound = has_target && index < program->sink.words;
            break;
        default:
            is_sound = instruction->opcode < OPCODE_COUNT;
        }
        if (!is_sound || !operands_are_sound(program, instruction))
            return false;
    }
    return true;
}
