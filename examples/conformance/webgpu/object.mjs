// What WebGPU's objects have in common. The keys are symbols, so that the suite does not see them when it lists an
// object's properties.

export const CHANNEL = Symbol("channel");
const ID = Symbol("id");

export class GPUObjectBase {
  constructor(channel, { label = "" } = {}) {
    this[CHANNEL] = channel;
    this.label = label;
  }

  /** A request holds the objects themselves until it is sent, which keeps those of a recorded command alive. */
  toJSON() {
    return this[ID];
  }
}

/** Sends the requests of one device and of its objects. */
export class DeviceChannel {
  isLost = false;

  constructor(connection) {
    this.connection = connection;
    this.id = connection.register(this);
  }

  /** Has the server make the counterpart of an object, and returns that object. */
  create(object, descriptor) {
    object[ID] = this.connection.register(object);
    this.connection.send({ create: { device: this.id, id: object[ID], descriptor } });
    return object;
  }

  send(method, bytes) {
    this.connection.send({ call: { device: this.id, method } }, bytes);
  }

  ask(method) {
    return this.connection.ask({ call: { device: this.id, method } });
  }
}
