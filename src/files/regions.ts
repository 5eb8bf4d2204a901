import type { FieldPath } from '../util/errors.js';
import { textAt } from '../util/json.js';
import type { Location, SourceDocument } from './source.js';
import { Charts } from './templates/charts.js';
import { lineInTemplate } from './templates/template-lines.js';
import { contentsOf } from './templates/traces.js';

/** The text that a report points at. */
export interface Region {
  readonly start: Location;
  /** Just past the last character. */
  readonly end: Location;
  /** If it is in a template: where the field is in Helm's output. */
  readonly rendered?: Region;
}

/** Finds fields in the files that their authors edit: for what Helm has rendered, the template. */
export class Regions {
  private readonly charts = new Charts();

  of(document: SourceDocument, place: FieldPath): Region {
    const region = { start: document.locate(place), end: document.locate(place, { end: true }) };
    const { renderedFrom: comment, value } = document;
    if (!comment) return region;

    const file = this.charts.fileOf(comment.path);
    const found = file && lineInTemplate(contentsOf(file), textAt(value, 'kind') ?? '', place);
    if (found) {
      const { line, column, text } = found;
      return {
        start: { file, line, column },
        end: { file, line, column: column + text.length },
        rendered: region,
      };
    }
    // Without the template, the best guess is that each of its lines made one.
    const moved = ({ line, column }: Location): Location => ({
      file: file ?? comment.path,
      line: Math.max(1, line - comment.line),
      column,
    });
    return { start: moved(region.start), end: moved(region.end), rendered: region };
  }
}
