// Compiles a formula from the command line into one kernel: formula "sqrt(x^2 + y^2) / a"
//
// Each name is a column of numbers, so the kernel's signature is known only once the formula is read.
#include <cctype>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>
#include <sublet/sublet.hpp>

using namespace sublet;

namespace {

/// Evaluates as it parses. With `double` that gives a number; with `Val<double>` it records a kernel.
template <class Number>
class Parser {
 public:
  using Lookup = std::function<Number(const std::string& name)>;

  static Number evaluate(std::string_view text, const Lookup& lookup) {
    Parser parser(text, lookup);
    const Number result = parser.sum();
    if (!parser.rest().empty()) parser.fail("expected an operator");
    return result;
  }

 private:
  Parser(std::string_view text, const Lookup& lookup) : text_(text), lookup_(lookup) {}

  Number sum() { return sum(product()); }
  Number sum(const Number& left) {
    if (accept('+')) return sum(left + product());
    if (accept('-')) return sum(left - product());
    return left;
  }
  Number product() { return product(power()); }
  Number product(const Number& left) {
    if (accept('*')) return product(left * power());
    if (accept('/')) return product(left / power());
    return left;
  }
  Number power() {
    // Every turn of the recursion passes here, so this bounds the stack.
    if (++terms_ > 1000) fail("a formula has at most 1000 terms");
    if (accept('-')) return -power();
    const Number base = atom();
    return accept('^') ? pow(base, power()) : base;
  }

  Number atom() {
    if (accept('(')) return closed(sum());
    const std::string_view text = rest();
    const std::size_t start = at_;
    std::string name;
    while (at_ < text_.size() && (name.empty() ? std::isalpha(next()) : std::isalnum(next())) != 0)
      name += text_[at_++];
    if (!name.empty()) return accept('(') ? call(name, start) : lookup_(name);

    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc::result_out_of_range) fail("this number is out of range");
    if (error != std::errc()) fail("expected a number, a name or '('");
    at_ += static_cast<std::size_t>(end - text.data());
    return number;
  }
  Number call(const std::string& name, std::size_t start) {
    const Number x = closed(sum());
    if (name == "abs") return fabs(x);
    if (name == "sqrt") return sqrt(x);
    if (name == "exp") return exp(x);
    if (name == "log") return log(x);
    if (name == "sin") return sin(x);
    if (name == "cos") return cos(x);
    at_ = start;
    fail("no function is called '" + name + "'; there are abs, sqrt, exp, log, sin and cos");
  }
  Number closed(const Number& inside) {
    if (!accept(')')) fail("expected ')'");
    return inside;
  }

  int next() const { return static_cast<unsigned char>(text_[at_]); }
  std::string_view rest() {
    while (at_ < text_.size() && std::isspace(next()) != 0) ++at_;
    return text_.substr(at_);
  }
  bool accept(char symbol) {
    if (!rest().starts_with(symbol)) return false;
    ++at_;
    return true;
  }
  [[noreturn]] void fail(const std::string& problem) const {
    throw std::invalid_argument("column " + std::to_string(at_ + 1) + ": " + problem + "\n  " +
                                std::string(text_) + "\n  " + std::string(at_, ' ') + "^");
  }

  std::string_view text_;
  const Lookup& lookup_;
  std::size_t at_ = 0;
  int terms_ = 0;
};

constexpr std::size_t rows = 1000;

/// Made-up data between 0.5 and 1.5.
std::vector<double> column(std::size_t which) {
  std::vector<double> values(rows);
  for (std::size_t i = 0; i < rows; ++i) values[i] = 1 + std::sin(static_cast<double>(i + which * rows)) / 2;
  return values;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: formula \"sqrt(x^2 + y^2) / a\"");
  const std::string_view text = argv[1];

  // A first reading finds the names, and any mistake.
  std::map<std::string, std::vector<double>> columns;
  Parser<double>::evaluate(text, [&](const std::string& name) {
    if (!columns.contains(name)) columns.emplace(name, column(columns.size()));
    return 1.0;
  });

  KernelBuilder builder("formula", {.math = Math::strict});
  Args arguments;
  std::map<std::string, In<double>> inputs;
  for (const auto& [name, values] : columns) {
    inputs.emplace(name, builder.in<double>(name));
    arguments.add(Buffer<double>(values));
  }
  const Mut<double> out = builder.mut<double>("the result");
  parallel_for(out.size(), [&](Index i) {
    out[i] = Parser<Val<double>>::evaluate(text, [&](const std::string& name) { return inputs.at(name)[i]; });
  });
  Buffer<double> results(rows);
  Device::best().launch(builder.finish(), arguments.add(results));

  const auto found = results.read();
  int wrong = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    const double expected =
        Parser<double>::evaluate(text, [&](const std::string& name) { return columns.at(name)[i]; });
    const bool same = found[i] == expected || (std::isnan(found[i]) && std::isnan(expected));
    const bool close =
        std::isfinite(expected) && std::abs(found[i] - expected) <= 1e-9 * (1 + std::abs(expected));
    if (!same && !close) ++wrong;
  }
  std::cout << "first row " << found[0] << "; " << wrong << " of " << rows
            << " rows differ from the host's\n";
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
