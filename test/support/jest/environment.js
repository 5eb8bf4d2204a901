import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

const BUILT_INS =
  `Array ArrayBuffer BigInt Boolean Error Float64Array Int32Array JSON Map Math Number Object Promise
  Reflect RegExp Set String Symbol Uint8Array Uint16Array Uint32Array WeakMap WeakSet parseFloat parseInt`.split(
    /\s+/,
  );

/**
 * Jest runs a file in a `vm` context, where each read of a global such as `Math` is a call into C++ that V8 can't
 * optimise. Constants of the same names are found first, and cost nothing.
 */
export default class extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    runInContext(`const { ${BUILT_INS.join()} } = globalThis;`, this.context);
  }
}
