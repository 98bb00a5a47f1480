/** Keeps the caller's place, for an error that arises after the caller has left the stack. */
export function captureCallSite(): (error: Error) => Error {
  const site = new Error();
  return (error) => {
    const frames = `${site.stack}`.replace(/^.*/, "");
    error.stack = `${error.name}: ${error.message}${frames}`;
    return error;
  };
}
