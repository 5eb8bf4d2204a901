import { dirname, join } from 'node:path';
import type { Location } from '../../../../files/documents.js';
import { ObjectFiles, type ObjectDocument } from '../../../../files/object-files.js';
import type { Problem } from '../../../../files/policy-files.js';
import { errorAt, LocatedError, type SourceDocument } from '../../../../files/source.js';
import { InputError, type FieldPath } from '../../../../util/errors.js';

/** A field of a Suite: the file that it names, and what is to be said about it. */
export class SuitePlace {
  constructor(
    private readonly suite: SourceDocument,
    private readonly warnings: Problem[],
    private readonly path: FieldPath = [],
  ) {}

  at(...steps: FieldPath): SuitePlace {
    return new SuitePlace(this.suite, this.warnings, [...this.path, ...steps]);
  }

  get location(): Location {
    return this.suite.locate(this.path);
  }

  error(reason: string): InputError {
    return errorAt(this.location, reason);
  }

  warn(message: string, location = this.location): void {
    this.warnings.push({ severity: 'warning', ...location, field: '', message });
  }

  /** The objects in the file that this field names, from the suite's directory. Throws an InputError. */
  async read(file: string | null | undefined): Promise<[ObjectDocument, ...ObjectDocument[]]> {
    if (!file) throw this.error(`${this.path.findLast((step) => typeof step === 'string')} must name a file`);
    const documents: ObjectDocument[] = [];
    try {
      for await (const document of new ObjectFiles([join(dirname(this.suite.file), file)]).documents())
        documents.push(document);
    } catch (error) {
      throw error instanceof InputError && !(error instanceof LocatedError)
        ? this.error(error.message)
        : error;
    }
    const [first, ...others] = documents;
    if (!first) throw this.error(`${file} holds no object`);
    return [first, ...others];
  }
}
