using Workerd = import "/workerd/workerd.capnp";

# The socket's address comes from the command line.
const config :Workerd.Config = (
  services = [(name = "loader", worker = .loader)],
  sockets = [(name = "http", http = (), service = "loader")],
);

const loader :Workerd.Worker = (
  modules = [(name = "loader.js", esModule = embed "loader.js")],
  compatibilityDate = "2025-06-01",
  bindings = [(name = "LOADER", workerLoader = ())],
);
