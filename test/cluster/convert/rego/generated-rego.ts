// Programs and objects from a seed. The programs mean nothing: they try each construct inside each other one.
import type { Random } from '../../../support/random.js';

export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));

const WORDS = ['a', 'b', 'ab', 'A/b', '', '1', '2', 'true', '500m', '1Gi', '0.5', 'é"'];
const FIELDS = ['a', 'b', 'c'];

function anyJson(random: Random, depth: number) {
  const kind = random.below(depth > 0 ? 9 : 5);
  if (kind < 2) return random.pick(WORDS);
  if (kind < 4) return random.pick([0, 1, 2, 3, -1, 1.5, 80]);
  if (kind < 5) return random.chance(0.5);
  return kind < 7 ? times(random.below(4), () => anyJson(random, depth - 1)) : anyObject(random, depth - 1);
}

const anyObject = (random: Random, depth: number) =>
  Object.fromEntries(FIELDS.filter(() => random.chance(0.8)).map((field) => [field, anyJson(random, depth)]));

const some = (random: Random, fields) =>
  Object.fromEntries(Object.entries(fields).filter(() => random.chance(0.75)));

export const generatedSample = (random: Random, at) => ({
  apiVersion: 'example.com/v1',
  kind: 'Sample',
  metadata: { name: `s${at}` },
  spec: anyObject(random, 2),
});

export function generatedPod(random: Random, at) {
  const word = () => random.pick(WORDS);
  const container = () => ({
    name: word(),
    ...some(random, {
      image: word(),
      args: times(random.below(3), word),
      ports: times(random.below(3), () =>
        some(random, { containerPort: random.pick([1, 2, 80]), name: word() }),
      ),
      securityContext: some(random, { privileged: random.chance(0.5), runAsUser: random.below(3) }),
      resources: { limits: some(random, { cpu: random.pick(['500m', '1', '2', 1]) }) },
    }),
  });
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `p${at}`,
      namespace: random.pick(['a', 'b']),
      ...some(random, { labels: some(random, { a: word(), b: word() }) }),
    },
    spec: {
      containers: times(1 + random.below(2), container),
      ...some(random, {
        initContainers: times(random.below(2), container),
        hostNetwork: random.chance(0.5),
        priority: random.below(3),
        nodeName: word(),
      }),
    },
  };
}

export const GENERATED_PARAMETERS = { a: ['a', 'ab', '1'], b: { a: 1, b: 2 }, c: 'a', max: 2, on: true };

/** Paths to single values and to collections. Under a variable, they are the steps that its items may have. */
export const SAMPLE_PATHS = {
  values: ['spec.a', 'spec.b', 'spec.c', 'spec.a.b', 'spec.b[0]', 'spec.c.c'],
  collections: ['spec', 'spec.a', 'spec.b', 'spec.c', 'spec.a.a'],
  steps: ['', '', '', '.a', '.b', '[0]'],
};
export const POD_PATHS = {
  values: [
    'metadata.labels.a',
    'metadata.labels.b',
    'metadata.namespace',
    'spec.hostNetwork',
    'spec.priority',
    'spec.nodeName',
    'spec.containers[0].image',
  ],
  collections: [
    'metadata.labels',
    'spec.containers',
    'spec.initContainers',
    'spec.containers[0].args',
    'spec.containers[0].ports',
  ],
  steps: [
    '',
    '',
    '.name',
    '.image',
    '.containerPort',
    '.securityContext.privileged',
    '.securityContext.runAsUser',
    '.resources.limits.cpu',
    '.args',
  ],
};

const UNARY = [
  'count',
  'lower',
  'to_number',
  'is_string',
  'is_number',
  'is_array',
  'type_name',
  'sort',
  'sum',
  'max',
  'abs',
  'object.keys',
  'units.parse_bytes',
  'json.marshal',
  'trim_space',
];
const BINARY = ['split', 'concat', 'trim_prefix', 'trim', 'indexof', 'array.concat'];
const TESTS = ['startswith', 'endswith', 'contains', 'regex.match', 'strings.any_prefix_match'];

class Writer {
  private names = 0;
  readonly rules: string[] = [];

  constructor(
    private readonly random: Random,
    private readonly paths: typeof POD_PATHS,
  ) {}

  private choose(...options: (() => string)[]): string {
    return this.random.pick(options)();
  }

  private fresh = (stem = 'v') => `${stem}${this.names++}`;
  private constant = () => JSON.stringify(this.random.pick([...WORDS, 0, 1, 2, 80, true, false]));

  private read(scope: string[]): string {
    const { random, paths } = this;
    if (scope.length > 0 && random.chance(0.65)) return random.pick(scope) + random.pick(paths.steps);
    if (random.chance(0.2)) return `input.parameters.${random.pick(['c', 'max', 'on', 'unset', 'b.a'])}`;
    return `input.review.object.${random.pick(paths.values)}`;
  }

  private collection(scope: string[], depth: number): string {
    const { random } = this;
    if (depth > 0 && random.chance(0.4))
      return this.choose(
        () => this.comprehension('[]', scope, depth - 1),
        () => this.set(scope, depth - 1),
        () => `[${this.value(scope, 0)}, ${this.value(scope, 0)}]`,
      );
    if (random.chance(0.25)) return `input.parameters.${random.pick(['a', 'b', 'unset'])}`;
    return scope.length > 0 && random.chance(0.25)
      ? this.read(scope)
      : `input.review.object.${random.pick(this.paths.collections)}`;
  }

  private comprehension(brackets: string, outer: string[], depth: number): string {
    const scope = [...outer];
    const body = [
      this.loop(scope, depth),
      ...times(this.random.below(2), () => this.statement(scope, depth)),
    ];
    return `${brackets[0]}(${this.value(scope, 0)}) | ${body.join('; ')}${brackets[1]}`;
  }

  private set(scope: string[], depth: number): string {
    return this.choose(
      () => this.comprehension('{}', scope, depth),
      () => `{${this.constant()}, ${this.value(scope, 0)}}`,
      () =>
        depth > 0
          ? `(${this.set(scope, depth - 1)} ${this.random.pick(['-', '&', '|'])} ${this.set(scope, depth - 1)})`
          : '{"a", 1}',
      () => {
        const name = this.fresh('set');
        for (let bodies = 1 + this.random.below(2); bodies > 0; bodies--) {
          const inner = [];
          const body = [
            this.loop(inner, depth),
            ...times(this.random.below(2), () => this.statement(inner, depth)),
          ];
          this.rules.push(`${name} contains ${this.value(inner, 0)} if { ${body.join('; ')} }`);
        }
        return name;
      },
    );
  }

  value(scope: string[], depth: number): string {
    const { random } = this;
    if (depth <= 0 || random.chance(0.4)) return random.chance(0.8) ? this.read(scope) : this.constant();
    const inner = () => this.value(scope, depth - 1);
    return this.choose(
      () => `${random.pick(UNARY)}(${random.chance(0.5) ? inner() : this.collection(scope, depth - 1)})`,
      () => `count(${this.collection(scope, depth)})`,
      () => `${random.pick(BINARY)}(${inner()}, ${inner()})`,
      () => `(${inner()} ${random.pick(['+', '-', '*', '==', '<'])} ${inner()})`,
      () =>
        `object.get(${this.collection(scope, 0)}, ${random.pick(['"a"', '["a", "b"]', '"name"', inner()])}, ${random.pick([this.constant(), '[]', '{}', 'null'])})`,
      () => `${this.collection(scope, 0)}[${this.read(scope)}]`,
      () => `{"a": ${inner()}, "b": ${this.collection(scope, depth - 1)}}`,
      () => `sprintf("%v-%s", [${inner()}, ${inner()}])`,
      () => {
        const name = this.fresh('choice');
        const branch = () => `:= ${this.value(['x'], depth - 1)} if { ${this.test(['x'], depth - 1)} }`;
        this.rules.push(
          `${name}(x) ${branch()} else ${branch()}${random.chance(0.5) ? ` else := ${this.constant()}` : ''}`,
        );
        return `${name}(${inner()})`;
      },
      () => {
        const name = this.fresh('rule');
        this.rules.push(`${name} := ${this.value([], depth - 1)} if { ${this.test([], depth - 1)} }`);
        if (random.chance(0.5)) this.rules.push(`default ${name} := ${this.constant()}`);
        return name;
      },
    );
  }

  private test(scope: string[], depth: number): string {
    const { random } = this;
    const value = () => this.value(scope, depth);
    const helper = () => {
      const [name, params] = [this.fresh('holds'), random.chance(0.7) ? ['x'] : []];
      const head = params.length > 0 ? `${name}(x)` : name;
      for (let bodies = 1 + random.below(2); bodies > 0; bodies--)
        this.rules.push(`${head} if { ${this.body([...params], depth - 1)} }`);
      return params.length > 0 ? `${name}(${this.value(scope, 0)})` : name;
    };
    const test = this.choose(
      () => this.read(scope),
      () =>
        `${value()} ${random.pick(['==', '==', '!=', '='])} ${random.chance(0.6) ? this.constant() : value()}`,
      () =>
        `${value()} ${random.pick(['<', '<=', '>', '>='])} ${random.chance(0.5) ? random.below(3) : value()}`,
      () =>
        `${random.pick(TESTS)}(${value()}, ${random.chance(0.5) ? JSON.stringify(random.pick(WORDS)) : value()})`,
      () => `${value()} in ${this.collection(scope, depth)}`,
      () =>
        depth > 0
          ? `${this.set(scope, 0).replace(/^\(.*/s, '{"a"}')}[${this.read(scope)}]`
          : this.read(scope),
      () => (depth > 0 ? helper() : this.read(scope)),
    );
    return random.chance(0.4) ? `not ${test}` : test;
  }

  private loop(scope: string[], depth: number): string {
    const [key, item, collection] = [this.fresh('k'), this.fresh(), this.collection(scope, depth)];
    const form = this.random.below(collection.startsWith('input') ? 5 : 2);
    scope.push(item, ...(form === 1 || form === 2 ? [key] : []));
    return (
      [
        `some ${item} in ${collection}`,
        `some ${key}, ${item} in ${collection}`,
        `${item} = ${collection}[${key}]`,
      ][form] ?? `${item} := ${collection}[_]`
    );
  }

  private statement(scope: string[], depth: number): string {
    const kind = this.random.below(10);
    if (kind < 2) return this.loop(scope, depth);
    if (kind < 3 && depth > 0) {
      const item = this.fresh();
      return `every ${item} in ${this.collection(scope, depth - 1)} { ${this.body([...scope, item], depth - 1)}; ${item} == ${item} }`;
    }
    if (kind >= 5) return this.test(scope, depth);
    const [name, value] = [
      this.fresh(),
      this.random.chance(0.7) ? this.value(scope, depth) : this.collection(scope, depth),
    ];
    scope.push(name);
    return `${name} := ${value}`;
  }

  body(scope: string[], depth: number): string {
    return times(1 + this.random.below(3), () => this.statement(scope, depth)).join('; ');
  }
}

export function generatedRego(random: Random, paths: typeof POD_PATHS): string {
  const writer = new Writer(random, paths);
  const scope: string[] = [];
  const body = writer.body(scope, 2);
  const shown = scope.filter(() => random.chance(0.5));
  const message = `sprintf("found${' %v'.repeat(shown.length)}.", [${shown.join(', ')}])`;
  return [
    'package example',
    'import future.keywords',
    `violation contains {"msg": ${message}} if { ${body} }`,
    ...writer.rules,
  ].join('\n');
}
