"""Limits on input size and work, which apply in every interface. See docs/limits.md."""

# Expressions
EXPRESSION_LENGTH = 20_000  # characters
NESTING = 40  # depth of brackets and operators
EXPONENT = 1_000  # of a power, and of ten in a number such as 1e300
DIGITS = 1_000  # in one typed number
EXPANSION = 5_000  # terms that one line may expand into
LINE_WORK = 1_000_000  # operations to compute one line, and again to test it
PROOF_WORK = 600_000  # operations to prove one line; past this, it is only tested
PROBLEM_SIZE = 600  # names, numbers and operators in a loss or a function to differentiate
PROBLEM_DEPTH = 24  # depth of operators in that loss or function
PROBLEM_WORK = 2_000_000  # operations in its entire derivation
SEARCH_WORK = 600_000  # operations in one search for the steps between two lines
BITS = 200_000  # in one exact number that a power gives
UNKNOWNS = 8  # names that one loss is minimised by; a vector counts once
BLOCKS = 3  # vectors and matrices among them, in a loss
WRITTEN_SIZE = 30  # a size that a declaration gives as a number

# Reports and handouts
SHOWN_DIGITS = 100  # significant digits of a displayed decimal
FIGURE_POINTS = 2_000  # rows drawn in a figure; larger data is subsampled, and the caption says so
HANDOUT_BYTES = 2_000_000  # of a handout's source
HANDOUT_NESTING = 24  # depth of lists, quotations and emphasis
IMAGE_BYTES = 50_000_000  # of one image in a handout

# Data files
COLUMNS = 20_000  # in one table
WORKBOOK_BYTES = 300_000_000  # uncompressed
WORKBOOK_CELLS = 5_000_000  # in the rectangle that one sheet spans
TEXT_BYTES = 20_000_000  # of a file that is read whole, such as a sheet or a handout, and of one row of data

# Fits
COEFFICIENTS = 300  # columns of a design matrix
LEVELS = COEFFICIENTS  # distinct values in a categorical column of a model
DEGREE = 50  # of a polynomial
VALUE_BITS = 20_000  # of a power, product or function of a cell
CANDIDATES = 50  # values of λ, degrees or derived quantities in one report
SVD_COLUMNS = 50  # of a matrix whose singular values are computed; a complex column counts twice
HELD_OUT_CELLS = 1_000_000  # rows times coefficients, for statistics that need every row
APPROXIMATE_DIGITS = 12  # displayed of a large fit whose functions were approximated
DIAGNOSTIC_ROWS = 50_000

# Checking sheets
SHEET_LINES = 20_000  # in one sheet or file of notes
STATEMENTS = 1_000  # in one sheet; a line may hold several
NOTES_STATEMENTS = 10_000  # in one document of lecture notes
SHEET_WORK = 20_000_000  # operations to check one sheet; the lines after that are undecided
STATEMENT_LENGTH = 4_000  # characters
CHECKED_CELLS = 20_000  # rows times coefficients of the data that a sheet is checked against

# The classroom
VARIANTS = 1_000  # in one set of exercises
CLASS_SHEETS = 10_000  # files in the directory of one class
SHEET_BYTES = 2_000_000  # of one sheet in that directory
SHEET_SECONDS = 15  # to check one of them
REQUEST_BYTES = 20_000_000  # of one request from the web page
REQUEST_SECONDS = 30  # to answer it
QUEUED_REQUESTS = 64  # waiting for a worker, in each of the server's two queues
WORKER_BYTES = 1_500_000_000  # of memory in one of the server's workers
