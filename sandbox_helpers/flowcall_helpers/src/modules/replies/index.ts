export { goto, nodes, returnTo } from "./nodes";
export { reply, replyInstruction, replySuffix } from "./reply";
export { scope } from "./scope";
