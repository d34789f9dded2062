import { follow } from "./api.js";

follow();
