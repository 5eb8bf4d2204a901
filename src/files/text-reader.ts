import { TextDecoder } from 'node:util';
import { decoderFor, ENCODING_BYTES } from '../util/encoding.js';
import { advance, errorAt, type Location } from './source.js';

// eslint-disable-next-line no-control-regex
const CONTROL_CHARACTER = /[\0-\x08\v\f\x0e-\x1f]/;

/** Turns chunks of UTF-8 or UTF-16 into text whose lines end in `\n`, and refuses what is not text. */
export class TextReader {
  private decoder: TextDecoder | undefined;
  private undecoded: Uint8Array = new Uint8Array();
  private endedInReturn = false;

  constructor(private location: Location) {}

  /** No chunk means the end of the input. */
  decode(chunk?: Uint8Array): string {
    let bytes = chunk ?? new Uint8Array();
    if (!this.decoder) {
      bytes = this.undecoded = Buffer.concat([this.undecoded, bytes]);
      if (chunk && bytes.length < ENCODING_BYTES) return '';
      this.decoder = decoderFor(bytes);
    }

    let text: string;
    try {
      text = this.normalise(this.decoder.decode(bytes, { stream: chunk !== undefined }));
    } catch {
      // TextDecoder doesn't say where it failed, but a lenient one writes U+FFFD there. It also does so for the rest of
      // a character that began in the last chunk, which is not the fault.
      const lossy = this.normalise(new TextDecoder(this.decoder.encoding).decode(bytes));
      const readable = lossy.replace(/^\uFFFD{1,3}/, '').split('\uFFFD', 1)[0] ?? '';
      throw errorAt(
        advance(this.location, readable),
        'this is not UTF-8 or UTF-16 text; save the file as UTF-8',
      );
    }

    const control = text.search(CONTROL_CHARACTER);
    if (control >= 0) {
      const code = text.charCodeAt(control).toString(16).padStart(4, '0');
      throw errorAt(
        advance(this.location, text.slice(0, control)),
        `this is binary data or a control character, not YAML or JSON; remove it, or write "\\u${code}" in double quotes`,
      );
    }
    this.location = advance(this.location, text);
    return text;
  }

  private normalise(raw: string): string {
    const text = this.endedInReturn && raw.startsWith('\n') ? raw.slice(1) : raw;
    if (raw !== '') this.endedInReturn = raw.endsWith('\r');
    // Files joined with `cat` keep their byte-order marks, at the start of a line.
    const midLine = this.location.column > 1;
    return text.replace(/\r\n?/g, '\n').replace(midLine ? /(?<=\n)\uFEFF/g : /(?<=^|\n)\uFEFF/g, '');
  }
}
