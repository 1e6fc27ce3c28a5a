// WebGPU's errors.

export class GPUError {
  constructor(message) {
    this.message = message;
  }
}

export class GPUValidationError extends GPUError {}
export class GPUOutOfMemoryError extends GPUError {}
export class GPUInternalError extends GPUError {}

export class GPUPipelineError extends DOMException {
  constructor(message, { reason }) {
    super(message, "GPUPipelineError");
    this.reason = reason;
  }
}

export class GPUUncapturedErrorEvent extends Event {
  constructor(type, { error }) {
    super(type, { cancelable: true });
    this.error = error;
  }
}

const CLASS_OF_FILTER = { validation: GPUValidationError, "out-of-memory": GPUOutOfMemoryError, internal: GPUInternalError };

/** Makes an error from the server's account of it. */
export const errorFrom = ({ filter, message }) => new CLASS_OF_FILTER[filter](message);
