/*
 * A program as the GPU's interpreter takes it. Whatever the host can decide is in the kind of each
 * micro-operation, which then takes one jump. Fetching and storing are micro-operations too: as
 * branches around the others, they make the compiler copy the latest result on each path.
 */
#pragma once

#include "kernels/table/program.h"

constexpr int PURE_OPERATIONS = OP_LOOKUP;

/* A pure operation's kind is its opcode, plus these for operands that are in registers. */
constexpr int B_IN_REGISTER = PURE_OPERATIONS, C_IN_REGISTER = 2 * PURE_OPERATIONS;

enum MicroKind : uint32_t {
    MICRO_END = 4 * PURE_OPERATIONS,
    MICRO_CONSTANT,
    MICRO_FETCH,
    MICRO_STORE,
    MICRO_LOOKUP,
    MICRO_SEARCH,
    MICRO_TEXT,
    MICRO_LOAD,
    MICRO_RESCALE,
    MICRO_LOAD_NULL,
    MICRO_LOAD_LOCATION,
    MICRO_LOAD_WORD,
    MICRO_ROW_NUMBER,
    MICRO_FILTER,
    MICRO_KEEP_INSIDE, /* after a load */
    MICRO_KEEP_OUTSIDE,
    MICRO_FAIL_IF,
    MICRO_APPEND_ROWS,
    MICRO_FIND_PRIVATE,
    MICRO_FIND_SHARED,
    MICRO_SET,
    /* Each comes as three: see Combination. */
    MICRO_WRITE_ONLY_GROUP,
    MICRO_WRITE_PRIVATE = MICRO_WRITE_ONLY_GROUP + 3,
    MICRO_WRITE_SHARED = MICRO_WRITE_PRIVATE + 3,
};

/* A narrow sum is one that a block cannot take past 32 bits. */
enum Combination { COMBINE_SUM, COMBINE_GREATER, COMBINE_NARROW_SUM };

struct MicroOp {
    uint32_t kind, index;
    int64_t b, c; /* constants, or the numbers of registers */
};

struct Decoder {
    const Program &program;
    bool shares_groups;
    uint64_t rows_per_block;

    uint32_t write_kind(const Instruction &write) const {
        const SinkShape &sink = program.sink;
        uint64_t most = write.operands[1];
        int combination = sink_keeps_greater(&sink, write.index) ? COMBINE_GREATER
                          : !shares_groups && most > 0 && most <= UINT32_MAX / rows_per_block
                              ? COMBINE_NARROW_SUM
                              : COMBINE_SUM;

        return sink.kind == SINK_ROWS ? MICRO_SET
               : has_one_group(&sink) ? MICRO_WRITE_ONLY_GROUP + combination
               : shares_groups        ? MICRO_WRITE_SHARED + combination
                                      : MICRO_WRITE_PRIVATE + combination;
    }

    uint32_t kind(const Instruction &instruction) const {
        int operands = opcode_operand_count(instruction.opcode);

        switch (instruction.opcode) {
        case OP_LOOKUP:
            return MICRO_LOOKUP;
        case OP_SEARCH:
            return MICRO_SEARCH;
        case OP_TEXT:
            return MICRO_TEXT;
        case OP_LOAD:
        case OP_FILTER_RANGE:
            return MICRO_LOAD;
        case OP_LOAD_NULL:
            return MICRO_LOAD_NULL;
        case OP_LOAD_LOCATION:
            return MICRO_LOAD_LOCATION;
        case OP_LOAD_WORD:
            return MICRO_LOAD_WORD;
        case OP_ROW_NUMBER:
            return MICRO_ROW_NUMBER;
        case OP_FILTER:
            return MICRO_FILTER;
        case OP_FAIL_IF:
            return MICRO_FAIL_IF;
        case OP_FIND_TARGET:
            return program.sink.kind == SINK_ROWS ? MICRO_APPEND_ROWS
                   : shares_groups                ? MICRO_FIND_SHARED
                                                  : MICRO_FIND_PRIVATE;
        case OP_WRITE:
            return write_kind(instruction);
        default:
            return instruction.opcode +
                   (operands > 1 && instruction.kinds[1] == OPERAND_REGISTER) * B_IN_REGISTER +
                   (operands > 2 && instruction.kinds[2] == OPERAND_REGISTER) * C_IN_REGISTER;
        }
    }

    /* Calls `emit` on each micro-operation of the code from `first` on. */
    template <class Emit> void decode(uint32_t first, Emit emit) const {
        for (uint32_t at = first; at < program.length; at++) {
            const Instruction &instruction = program.host_code[at];
            const int64_t *operands = instruction.operands;
            const uint32_t index = instruction.index;
            bool finds_target = instruction.opcode == OP_FIND_TARGET;

            if (finds_target && has_one_group(&program.sink))
                continue;
            if (instruction.kinds[0] != OPERAND_PREVIOUS &&
                !opcode_reads_input(instruction.opcode) &&
                !(finds_target && program.sink.kind != SINK_DENSE))
                emit({instruction.kinds[0] == OPERAND_REGISTER ? MICRO_FETCH : MICRO_CONSTANT, 0,
                      operands[0]});
            emit({kind(instruction), index, operands[1], operands[2]});
            if (instruction.opcode == OP_FILTER_RANGE)
                emit({operands[2] ? MICRO_KEEP_OUTSIDE : MICRO_KEEP_INSIDE, index, operands[0],
                      operands[1]});
            if (instruction.opcode == OP_LOAD && operands[0] > 0)
                emit({MICRO_RESCALE, index, operands[0]});
            if (instruction.target != NO_REGISTER)
                emit({MICRO_STORE, 0, instruction.target});
        }
        emit({MICRO_END});
    }
};
