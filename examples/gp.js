// Gaussian-process regression in plain JavaScript.
//
//     kensan check gp -- node examples/gp.js
//
// To check your own code, keep `answer` and the loop at the end, and replace the rest.

class Unsupported extends Error {}

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const axis = (parameter, j) => (Array.isArray(parameter) ? parameter[j] : parameter);

const SHAPES = {
  rbf: (r) => Math.exp((-r * r) / 2),
  matern12: (r) => Math.exp(-r),
  matern32: (r) => (1 + Math.sqrt(3) * r) * Math.exp(-Math.sqrt(3) * r),
  matern52: (r) => (1 + Math.sqrt(5) * r + (5 * r * r) / 3) * Math.exp(-Math.sqrt(5) * r),
};

function covariance(kernel, a, b) {
  if (kernel.type === "sum") return kernel.kernels.reduce((k, part) => k + covariance(part, a, b), 0);
  if (kernel.type === "product") return kernel.kernels.reduce((k, part) => k * covariance(part, a, b), 1);
  if (kernel.type === "constant") return kernel.variance;
  if (kernel.type === "linear") return kernel.variance * dot(a, b);
  if (!(kernel.type in SHAPES)) throw new Unsupported(`no ${kernel.type} kernel`);
  // Subtract before scaling or squaring, or inputs such as timestamps lose their digits.
  const scaled = a.map((value, j) => (value - b[j]) / axis(kernel.lengthscale, j));
  return kernel.variance * SHAPES[kernel.type](Math.sqrt(dot(scaled, scaled)));
}

// Solves L v = b, for the rows of a lower triangle L.
function forward(L, b) {
  const v = [];
  L.forEach((row, i) => v.push((b[i] - dot(v, row)) / row[i]));
  return v;
}

// The Cholesky factor of C = K + noise I, a row at a time.
function factor(kernel, x, noiseVariance) {
  const L = [];
  for (const point of x) {
    const row = forward(L, x.slice(0, L.length).map((earlier) => covariance(kernel, point, earlier)));
    L.push([...row, Math.sqrt(covariance(kernel, point, point) + noiseVariance - dot(row, row))]);
  }
  return L;
}

function answer({ task, kernel, noise_variance, x, y, x_new }) {
  if (task !== "gp.predict" && task !== "gp.log_marginal_likelihood") throw new Unsupported(`no ${task}`);
  const L = factor(kernel, x, noise_variance);
  const whitened = forward(L, y);
  if (task === "gp.log_marginal_likelihood") {
    const halfLogDeterminant = L.reduce((sum, row, i) => sum + Math.log(row[i]), 0);
    return { value: -dot(whitened, whitened) / 2 - halfLogDeterminant - (y.length / 2) * Math.log(2 * Math.PI) };
  }
  const v = x_new.map((point) => forward(L, x.map((known) => covariance(kernel, point, known))));
  return {
    mean: v.map((row) => dot(row, whitened)),
    variance: v.map((row, i) => covariance(kernel, x_new[i], x_new[i]) - dot(row, row)),
  };
}

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    console.log(JSON.stringify(answer(JSON.parse(line))));
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    console.log(JSON.stringify({ unsupported: error.message }));
  }
});
