# Gaussian-process regression in base R.
#
# Written by `kensan init`. Check it with:
#
#     kensan check gp -- Rscript examples/gp.R

# ==== YOUR CODE GOES HERE: replace this part, or call your own code from it. ====

# Larger problems are declined: the time grows with the cube of the rows.
max_rows <- 5000
# The covariance is optional, and is left out for more new points than this.
max_covariance_rows <- 1000

shapes <- list(
  rbf = function(r) exp(-r^2 / 2),
  matern12 = function(r) exp(-r),
  matern32 = function(r) (1 + sqrt(3) * r) * exp(-sqrt(3) * r),
  matern52 = function(r) (1 + sqrt(5) * r + 5 * r^2 / 3) * exp(-sqrt(5) * r)
)

# The matrix between the rows of a and those of b.
covariance <- function(kernel, a, b) {
  if (kernel$type == "sum") return(Reduce("+", lapply(kernel$kernels, covariance, a, b)))
  if (kernel$type == "product") return(Reduce("*", lapply(kernel$kernels, covariance, a, b)))
  if (kernel$type == "constant") return(matrix(kernel$variance, nrow(a), nrow(b)))
  if (kernel$type == "linear") return(kernel$variance * tcrossprod(a, b))
  if (!kernel$type %in% names(shapes)) unsupported("no", kernel$type, "kernel")
  lengthscale <- rep_len(kernel$lengthscale, ncol(a))
  squares <- 0
  # Subtract before scaling or squaring, or inputs such as timestamps lose their digits.
  for (j in seq_len(ncol(a))) squares <- squares + (outer(a[, j], b[, j], "-") / lengthscale[j])^2
  kernel$variance * shapes[[kernel$type]](sqrt(squares))
}

# The upper Cholesky factor of K + noise I.
upper_factor <- function(kernel, noise_variance, x) {
  if (nrow(x) > max_rows) unsupported("more than", max_rows, "rows")
  chol(covariance(kernel, x, x) + diag(noise_variance, nrow(x)))
}

log_marginal_likelihood <- function(kernel, noise_variance, x, y) {
  upper <- upper_factor(kernel, noise_variance, x)
  whitened <- backsolve(upper, y, transpose = TRUE)
  list(value = -(sum(whitened^2) + 2 * sum(log(diag(upper))) + length(y) * log(2 * pi)) / 2)
}

# The posterior of the latent function, without the noise.
predict_latent <- function(kernel, noise_variance, x, y, x_new, with_covariance) {
  upper <- upper_factor(kernel, noise_variance, x)
  whitened <- backsolve(upper, y, transpose = TRUE)
  v <- backsolve(upper, covariance(kernel, x, x_new), transpose = TRUE)
  prior_variance <- apply(x_new, 1, function(point) covariance(kernel, t(point), t(point)))
  reply <- list(mean = drop(crossprod(v, whitened)), variance = prior_variance - colSums(v^2))
  if (with_covariance && nrow(x_new) <= max_covariance_rows) {
    reply$covariance <- covariance(kernel, x_new, x_new) - crossprod(v)
  }
  reply
}

# ==== END OF YOUR CODE. The rest speaks the protocol. ====

answer <- function(request) {
  rows <- function(name) do.call(rbind, request[[name]])
  switch(request$task,
    gp.predict = predict_latent(
      request$kernel, request$noise_variance, rows("x"), request$y, rows("x_new"), !isFALSE(request$covariance)
    ),
    gp.log_marginal_likelihood = log_marginal_likelihood(request$kernel, request$noise_variance, rows("x"), request$y),
    unsupported("no", request$task)
  )
}

# Call it anywhere to decline the request, with the reason.
unsupported <- function(...) stop(errorCondition(paste(...), class = "unsupported"))

# An object becomes a named list, a list of numbers a vector, and any other list a list.
from_json <- function(line) {
  # A whole list of numbers is one token, which keeps long requests quick.
  pattern <- '"(?:[^"\\\\]|\\\\.)*+"|\\[[-+.eE0-9, ]*+\\]|[][{}]|[-+.\\w]+'
  tokens <- regmatches(line, gregexpr(pattern, line, perl = TRUE))[[1]]
  at <- 0
  read_value <- function() {
    token <- tokens[at <<- at + 1]
    if (token == "[") return(read_items("]"))
    if (token == "{") {
      items <- read_items("}")
      is_key <- seq_along(items) %% 2 == 1
      return(setNames(items[!is_key], unlist(items[is_key])))
    }
    if (startsWith(token, "[")) {
      return(as.numeric(strsplit(substr(token, 2, nchar(token) - 1), ",", fixed = TRUE)[[1]]))
    }
    if (startsWith(token, '"')) return(str2lang(token))
    switch(token, true = TRUE, false = FALSE, null = NA, as.numeric(token))
  }
  read_items <- function(closing) {
    items <- list()
    while (tokens[at + 1] != closing) items[[length(items) + 1]] <- read_value()
    at <<- at + 1
    items
  }
  read_value()
}

# A matrix is written as a list of its rows. JSON has no NaN or infinity, so they are written as null.
to_json <- function(value) {
  if (is.character(value)) return(encodeString(value, quote = '"'))
  if (is.matrix(value)) value <- unname(asplit(value, 1))
  if (is.list(value)) {
    items <- vapply(value, to_json, "")
    if (!is.null(names(value))) {
      return(paste0("{", paste0(to_json(names(value)), ":", items, collapse = ","), "}"))
    }
  } else {
    items <- sprintf(if (is.double(value)) "%.17g" else "%d", value)
    items[!is.finite(value)] <- "null"
    if (length(items) == 1) return(items)
  }
  paste0("[", paste(items, collapse = ","), "]")
}

input <- file("stdin", "r")
while (length(line <- readLines(input, n = 1))) {
  reply <- tryCatch(
    answer(from_json(line)),
    unsupported = function(reason) list(unsupported = conditionMessage(reason))
  )
  writeLines(to_json(reply))
  flush(stdout())
}
