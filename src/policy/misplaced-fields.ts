import { z } from 'zod';
import { valueAtPlace } from '../expression/path-steps.js';
import { formatFieldPath, type FieldPath } from '../util/errors.js';
import { isList, isObject, own, type Value } from '../util/json.js';
import { misspelt } from '../util/suggest.js';

// In YAML a field that is indented too much or too little lands in another map, and is unknown there.

type Schema = z.core.$ZodType;

function unwrapped(schema: Schema | undefined): Schema | undefined {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodLazy ? unwrapped(schema.unwrap()) : schema;
}

const fieldsOf = (schema: Schema | undefined): Readonly<Record<string, Schema>> =>
  schema instanceof z.ZodObject ? schema.shape : {};

const takes = (schema: Schema | undefined, key: string): boolean => Object.hasOwn(fieldsOf(schema), key);

function schemaBelow(schema: Schema | undefined, step: FieldPath[number]): Schema | undefined {
  if (typeof step === 'number') return schema instanceof z.ZodArray ? unwrapped(schema.element) : undefined;
  return takes(schema, step) ? unwrapped(fieldsOf(schema)[step]) : undefined;
}

/** A place where the schema has a map. */
interface Site {
  readonly place: FieldPath;
  readonly schema: Schema | undefined;
  /** `null` if its key is written with nothing under it. */
  readonly value: Value;
}

function sitesBelow({ place, schema, value }: Site): Site[] {
  return Object.keys(fieldsOf(schema)).map((key) => {
    const inner = schemaBelow(schema, key);
    const written = isObject(value) && Object.hasOwn(value, key) ? (own(value, key) ?? null) : undefined;
    if (!(inner instanceof z.ZodArray)) return { place: [...place, key], schema: inner, value: written };
    // What follows a list, and is indented too little, belongs to its last item.
    const items = isList(written) ? written : [];
    return {
      place: [...place, key, Math.max(0, items.length - 1)],
      schema: schemaBelow(inner, 0),
      value: items.at(-1),
    };
  });
}

const DEPTH = 3;

/** The shallowest first. */
function descendants(site: Site, isWanted: (site: Site) => boolean): Site[] {
  const found: Site[] = [];
  for (let level = [site], depth = 0; depth < DEPTH; depth++) {
    level = level.flatMap(sitesBelow).filter(isWanted);
    found.push(...level);
  }
  return found;
}

const isWritten = ({ value }: Site): boolean => value !== undefined;

/** Tells where the fields of one document belong. */
export class MisplacedFields {
  constructor(
    private readonly schema: Schema,
    private readonly document: Value,
  ) {}

  /** Where a field that is unknown in the map at `place` belongs, unless it is more likely misspelt. */
  homeOf(place: FieldPath, key: string): string | undefined {
    const { schema, value } = this.siteAt(place);
    const lacking = Object.keys(fieldsOf(schema)).filter((name) => own(value, name) === undefined);
    if (misspelt(key, lacking)) return undefined;
    return this.amongWritten(place, key) ?? this.amongUnwritten(place, key);
  }

  /** Where a field that is written in the map at `place` would be right, among the maps that the document has. */
  amongWritten(place: FieldPath, key: string): string | undefined {
    const here = this.siteAt(place);
    const above = place.map((_, depth) => this.siteAt(place.slice(0, depth))).reverse();
    const hasRoom = ({ schema, value }: Site): boolean => takes(schema, key) && own(value, key) === undefined;
    const inner = descendants(here, isWritten).find(hasRoom);
    if (inner)
      return `it belongs under ${formatFieldPath(inner.place.slice(place.length))}, so indent it more`;
    const outer = above.find(hasRoom);
    if (outer)
      return `it belongs ${outer.place.length > 0 ? `in ${formatFieldPath(outer.place)}` : 'at the top level'}, so indent it less`;
    const beside = above
      .slice(0, 1)
      .flatMap((site) => descendants(site, isWritten))
      .find(hasRoom);
    return beside && `it belongs under ${formatFieldPath(beside.place)}, so move it there`;
  }

  /** The same among the maps that could be added to this one. */
  private amongUnwritten(place: FieldPath, key: string): string | undefined {
    const site = sitesBelow(this.siteAt(place)).find((one) => !isWritten(one) && takes(one.schema, key));
    const parent = site?.place[place.length];
    return parent === undefined
      ? undefined
      : `it belongs under ${parent}, so add "${parent}:" above it and indent it`;
  }

  /** Whether the map at `place` takes any key, as `matchLabels` does, so that a stray field is not unknown there. */
  isFreeForm(place: FieldPath): boolean {
    return this.siteAt(place).schema instanceof z.ZodRecord;
  }

  /** Where a required field of the map at `place` has ended up, if that is in a free-form map such as `params`. */
  swallowed(place: FieldPath, key: string): string | undefined {
    const site = sitesBelow(this.siteAt(place)).find(
      ({ schema, value }) => schema instanceof z.ZodRecord && own(value, key) !== undefined,
    );
    return site && `it is under ${String(site.place.at(-1))}, so indent it less`;
  }

  private siteAt(place: FieldPath): Site {
    return {
      place,
      schema: place.reduce(schemaBelow, unwrapped(this.schema)),
      value: valueAtPlace(this.document, place),
    };
  }
}
