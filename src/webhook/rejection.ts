/** A call that gets an HTTP error instead of a review. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(message);
  }

  /** The API server's client retries this by itself. */
  static overloaded(): Rejection {
    const message = 'Tallygate is overloaded, and this namespace or user has had its share; try again';
    return new Rejection(429, message, { 'retry-after': '1' });
  }
}
