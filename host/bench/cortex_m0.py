"""Runs a frozen model's real armv6m viper code in a CPU emulator, and counts its cycles as on an RP2040.

MicroPython's runtime is not there: the few calls that viper makes into it are answered here and not counted.
"""

import struct
from array import array
from typing import Any

from unicorn import UC_ARCH_ARM, UC_HOOK_BLOCK, UC_MODE_MCLASS, UC_MODE_THUMB, Uc, arm_const

from host.bench.native import native_functions
from host.freeze.running import load_module

_ARGUMENTS = (
    arm_const.UC_ARM_REG_R0,
    arm_const.UC_ARM_REG_R1,
    arm_const.UC_ARM_REG_R2,
    arm_const.UC_ARM_REG_R3,
)
# Positions in mp_fun_table (py/nativeglue.h). The others that viper calls may return their first argument.
_SWAP_GLOBALS, _LOAD_GLOBAL, _CALL, _FLOOR_DIVIDE, _RUNTIME_CALLS = 5, 7, 27, 46, 50
_RETURN = b"\x70\x47"  # bx lr
_EXIT, _RUNTIME, _STACK = 0x80, 0x100, 0x100_000


class EmulatedModule:
    """Behaves as the frozen module does. `cycles` is what the last step took."""

    def __init__(self, source: str) -> None:
        module = load_module(source)
        self.LABELS, self.OUTPUT, self.cycles = module.LABELS, module.OUTPUT, 0
        self._cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
        self._cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        self._cpu.mem_map(0, _STACK)
        self._cpu.hook_add(UC_HOOK_BLOCK, self._enter_block)
        self._free, self._block_end, self._words = _RUNTIME, 0, len(module.memory)
        self._block_cycles: dict[int, int] = {}
        self._put(_RETURN * _RUNTIME_CALLS)

        self._names, (network, step) = native_functions(source)
        arrays = {name: value for name, value in vars(module).items() if isinstance(value, bytes | array)}
        self._globals = {name: self._put(bytes(value)) for name, value in arrays.items()}
        self._globals["_network"], self._step = self._put(network), self._put(step)
        runtime = self._put_words(*range(_RUNTIME + 1, _RUNTIME + 2 * _RUNTIME_CALLS, 2))
        name_table = self._put(array("H", range(len(self._names))).tobytes())
        self._function = self._put_words(0, self._put_words(0, 0, name_table, self._put_words(runtime)))
        self._arguments, self._reading = self._put_words(0, 0), self._put(bytes(128))

    @property
    def memory(self) -> "array[int]":
        return array("i", self._cpu.mem_read(self._globals["memory"], 4 * self._words))

    def step(self, reading: "array[int]", hold: int) -> int:
        self._cpu.mem_write(self._reading, reading.tobytes())
        self._cpu.mem_write(self._arguments, struct.pack("<2I", self._reading, hold))
        self._set_arguments(self._function, 2, 0, self._arguments)
        self._cpu.reg_write(arm_const.UC_ARM_REG_SP, _STACK)
        self._cpu.reg_write(arm_const.UC_ARM_REG_LR, _EXIT | 1)
        self.cycles = 0
        self._cpu.emu_start(self._step | 1, _EXIT)
        return int(struct.unpack("<i", struct.pack("<I", self._cpu.reg_read(_ARGUMENTS[0])))[0])

    def _put(self, content: bytes) -> int:
        address = self._free
        self._cpu.mem_write(address, content)
        self._free += (len(content) + 15) & ~15
        return address

    def _put_words(self, *words: int) -> int:
        return self._put(array("I", words).tobytes())

    def _set_arguments(self, *values: int) -> None:
        for register, value in zip(_ARGUMENTS, values, strict=False):
            self._cpu.reg_write(register, value)

    def _enter_block(self, cpu: Uc, address: int, size: int, _: Any) -> None:
        if address < _RUNTIME + 2 * _RUNTIME_CALLS:
            self._answer((address - _RUNTIME) // 2)
            return
        if address not in self._block_cycles:
            self._block_cycles[address] = sum(map(_cycles, array("H", cpu.mem_read(address, size))))
        # A branch costs one more cycle when it is taken.
        self.cycles += self._block_cycles[address] + (address != self._block_end)
        self._block_end = address + size

    def _answer(self, call: int) -> None:
        first, second = map(self._cpu.reg_read, _ARGUMENTS[:2])
        if call == _SWAP_GLOBALS:
            self._set_arguments(0)
        elif call == _LOAD_GLOBAL:
            self._set_arguments(self._globals[self._names[first]])
        elif call == _FLOOR_DIVIDE:
            self._set_arguments(first // second)
        elif call == _CALL:
            self._set_arguments(self._function, 0, 0)
            self._cpu.reg_write(arm_const.UC_ARM_REG_PC, first | 1)


def _cycles(instruction: int) -> int:
    """On a Cortex-M0+ with the one-cycle multiplier, running from RAM."""
    if instruction & 0xF600 == 0xB400:  # push, pop
        return 1 + (instruction & 0x1FF).bit_count()
    return 2 if 0x4800 <= instruction < 0xA000 else 1  # loads and stores take two
