// Gaussian-process regression in plain JavaScript.
//
// Written by `kensan init`. Check it with:
//
//     kensan check gp -- node examples/gp.js

// ==== YOUR CODE GOES HERE: replace this part, or call your own code from it. ====

// Larger problems are declined: the time grows with the cube of the rows.
const MAX_ROWS = 5000;
// The covariance is optional, and is left out for more new points than this.
const MAX_COVARIANCE_ROWS = 1000;

const SHAPES = {
  rbf: (r) => Math.exp((-r * r) / 2),
  matern12: (r) => Math.exp(-r),
  matern32: (r) => (1 + Math.sqrt(3) * r) * Math.exp(-Math.sqrt(3) * r),
  matern52: (r) => (1 + Math.sqrt(5) * r + (5 * r * r) / 3) * Math.exp(-Math.sqrt(5) * r),
};

function dot(a, b, length = a.length) {
  let sum = 0;
  for (let i = 0; i < length; i++) sum += a[i] * b[i];
  return sum;
}

function covariance(kernel, a, b) {
  if (kernel.type === "sum") return kernel.kernels.reduce((k, part) => k + covariance(part, a, b), 0);
  if (kernel.type === "product") return kernel.kernels.reduce((k, part) => k * covariance(part, a, b), 1);
  if (kernel.type === "constant") return kernel.variance;
  if (kernel.type === "linear") return kernel.variance * dot(a, b);
  if (!(kernel.type in SHAPES)) throw new Unsupported(`no ${kernel.type} kernel`);
  const scale = (j) => (Array.isArray(kernel.lengthscale) ? kernel.lengthscale[j] : kernel.lengthscale);
  // Subtract before scaling or squaring, or inputs such as timestamps lose their digits.
  const squares = a.reduce((sum, value, j) => sum + ((value - b[j]) / scale(j)) ** 2, 0);
  return kernel.variance * SHAPES[kernel.type](Math.sqrt(squares));
}

// Solves L v = b, given the rows of the lower triangle L.
function forward(L, b) {
  const v = b.slice();
  L.forEach((row, i) => (v[i] = (b[i] - dot(v, row, i)) / row[i]));
  return v;
}

// The Cholesky factor of K + noise I, a row at a time.
function factor(kernel, noiseVariance, x) {
  if (x.length > MAX_ROWS) throw new Unsupported(`more than ${MAX_ROWS} rows`);
  const L = [];
  x.forEach((point, i) => {
    const row = forward(L, x.slice(0, i).map((earlier) => covariance(kernel, point, earlier)));
    row.push(Math.sqrt(covariance(kernel, point, point) + noiseVariance - dot(row, row)));
    L.push(row);
  });
  return L;
}

function logMarginalLikelihood({ kernel, noise_variance, x, y }) {
  const L = factor(kernel, noise_variance, x);
  const whitened = forward(L, y);
  const logDeterminant = 2 * L.reduce((sum, row, i) => sum + Math.log(row[i]), 0);
  return { value: -(dot(whitened, whitened) + logDeterminant + y.length * Math.log(2 * Math.PI)) / 2 };
}

// The posterior of the latent function, without the noise.
function predict({ kernel, noise_variance, x, y, x_new, covariance: withCovariance = true }) {
  const L = factor(kernel, noise_variance, x);
  const whitened = forward(L, y);
  const v = x_new.map((point) => forward(L, x.map((known) => covariance(kernel, point, known))));
  const posterior = (i, j) => covariance(kernel, x_new[i], x_new[j]) - dot(v[i], v[j]);
  const reply = { mean: v.map((row) => dot(row, whitened)), variance: v.map((_, i) => posterior(i, i)) };
  if (withCovariance && v.length <= MAX_COVARIANCE_ROWS) {
    reply.covariance = v.map((_, i) => v.map((_, j) => posterior(i, j)));
  }
  return reply;
}

// ==== END OF YOUR CODE. The rest speaks the protocol. ====

function answer(request) {
  if (request.task === "gp.predict") return predict(request);
  if (request.task === "gp.log_marginal_likelihood") return logMarginalLikelihood(request);
  throw new Unsupported(`no ${request.task}`);
}

// Throw it anywhere to decline the request, with the reason.
class Unsupported extends Error {}

// Unlike `require` or an import statement, this works both in CommonJS and in an ES module.
import("node:readline").then(async ({ createInterface }) => {
  for await (const line of createInterface({ input: process.stdin })) {
    try {
      console.log(JSON.stringify(answer(JSON.parse(line))));
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      console.log(JSON.stringify({ unsupported: error.message }));
    }
  }
});
