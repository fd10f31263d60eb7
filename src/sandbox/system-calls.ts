// The seccomp filter. Bubblewrap takes it as compiled BPF, in which an instruction has eight bytes.
import { endianness } from 'node:os';

const ENOSYS = 38;
const [LOAD_WORD, AND, JUMP_IF_EQUAL, RETURN] = [0x20, 0x54, 0x15, 0x06];
const [NUMBER_OFFSET, ARCHITECTURE_OFFSET] = [0, 4];
const ALLOW = 0x7fff_0000;
/** Programs take this error for an older kernel, and do without the call. */
const FAIL_AS_MISSING = 0x0005_0000 | ENOSYS;
/** The x32 interface has the calls of x86-64, with one more bit set in their numbers. */
const WITHOUT_X32_BIT = 0xbfff_ffff;

/** The three calls of io_uring have these numbers on every architecture. */
const IO_URING = [425, 426, 427];
const GENERIC = [217, 218, 219, 241, 280, 282];
/**
 * The numbers of add_key, request_key, keyctl, perf_event_open, bpf and userfaultfd, by the kernel's code for each
 * architecture. The first three reach the user's keyring. No build needs the others, and escapes often use them.
 */
const REFUSED = new Map([
  [0xc000_003e, [248, 249, 250, 298, 321, 323]], // x86-64
  [0x4000_0003, [286, 287, 288, 336, 357, 374]], // x86
  [0xc000_00b7, GENERIC], // arm64
  [0x4000_0028, [309, 310, 311, 364, 386, 388]], // arm
  [0xc000_00f3, GENERIC], // riscv64
  [0xc000_0102, GENERIC], // loong64
  [0xc000_0015, [269, 270, 271, 319, 361, 364]], // ppc64le
  [0x8000_0016, [278, 279, 280, 331, 351, 355]], // s390x
]);

/** A jump counts the instructions that it skips. */
type Instruction = readonly [code: number, value: number, skipIfTrue?: number, skipIfFalse?: number];

/** A program can switch to its processor's 32-bit calls, so each architecture is judged, and an unknown one gets none. */
export function systemCallFilter(): Uint8Array {
  const perArchitecture = [...REFUSED].flatMap(([architecture, calls]): Instruction[] => {
    const checks = refusing([...calls, ...IO_URING]);
    return [[JUMP_IF_EQUAL, architecture, 0, checks.length], ...checks];
  });
  return encode([[LOAD_WORD, ARCHITECTURE_OFFSET], ...perArchitecture, [RETURN, FAIL_AS_MISSING]]);
}

function refusing(calls: readonly number[]): Instruction[] {
  return [
    [LOAD_WORD, NUMBER_OFFSET],
    [AND, WITHOUT_X32_BIT],
    ...calls.map((call, index): Instruction => [JUMP_IF_EQUAL, call, calls.length - index]),
    [RETURN, ALLOW],
    [RETURN, FAIL_AS_MISSING],
  ];
}

function encode(program: readonly Instruction[]): Uint8Array {
  const isLittleEndian = endianness() === 'LE';
  const bytes = new DataView(new ArrayBuffer(program.length * 8));
  for (const [index, [code, value, skipIfTrue = 0, skipIfFalse = 0]] of program.entries()) {
    bytes.setUint16(index * 8, code, isLittleEndian);
    bytes.setUint8(index * 8 + 2, skipIfTrue);
    bytes.setUint8(index * 8 + 3, skipIfFalse);
    bytes.setUint32(index * 8 + 4, value, isLittleEndian);
  }
  return new Uint8Array(bytes.buffer);
}
