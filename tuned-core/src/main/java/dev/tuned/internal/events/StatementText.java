package dev.tuned.internal.events;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Guard;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.Token;
import org.apache.spark.sql.catalyst.parser.CatalystSqlParser$;
import org.apache.spark.sql.catalyst.parser.SqlBaseLexer;
import org.apache.spark.sql.catalyst.parser.UpperCaseCharStream;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;

/** A SQL statement on one line, with no comments, and a question mark for each literal. */
public final class StatementText {
  private static final int MAX_CHARACTERS = 2_000;
  private static final int MAX_DESCRIPTION_CHARACTERS = 100_000;

  /** Other statements, such as {@code SET} and {@code ADD JAR}, take values without quotes. */
  private static final Pattern QUERY =
      Pattern.compile(
          "(?i)[\\s(]*(select|with|from|table|values|insert|merge|update|delete|create|replace"
              + "|cache|analyze|optimize|vacuum)\\b");

  private static final Pattern LITERAL_TOKEN =
      Pattern.compile(".*(_LITERAL|_VALUE|QUOTED_STRING.*)|UNRECOGNIZED");
  private static final Pattern QUOTED_NAME = Pattern.compile("`[\\p{L}_][\\p{L}\\p{N}_ -]*`");

  private StatementText() {}

  /** Returns the statement that a plan was parsed from, or nothing. */
  static String of(LogicalPlan plan) {
    return textOf(plan).map(StatementText::withoutLiterals).orElse("");
  }

  /** Spark keeps a table's or a view's plan, with the text of the first statement that named it. */
  private static Optional<String> textOf(LogicalPlan plan) {
    List<LogicalPlan> children = Plans.children(plan);
    if (plan instanceof SubqueryAlias || (children.isEmpty() && !(plan instanceof Command))) {
      return Optional.empty();
    }
    return Scala.optional(plan.origin().sqlText())
        .or(() -> children.stream().flatMap(child -> textOf(child).stream()).findFirst());
  }

  /**
   * Returns the statement that describes a job, as it does under {@code spark-sql} and the Thrift
   * server. A description that is not SQL is free text, and gives nothing.
   */
  public static String ofDescription(String description) {
    boolean sql =
        description.length() <= MAX_DESCRIPTION_CHARACTERS
            && QUERY.matcher(description).lookingAt()
            && Guard.attempt("parsing", () -> CatalystSqlParser$.MODULE$.parsePlan(description))
                .isPresent();
    return sql ? withoutLiterals(description) : "";
  }

  static String withoutLiterals(String sql) {
    SqlBaseLexer lexer = new SqlBaseLexer(new UpperCaseCharStream(CharStreams.fromString(sql)));
    lexer.removeErrorListeners();
    StringBuilder text = new StringBuilder();
    for (Token token = lexer.nextToken(); token.getType() != Token.EOF; token = lexer.nextToken()) {
      if (text.length() > MAX_CHARACTERS) {
        text.append("...");
        break;
      }
      if (token.getChannel() == Token.DEFAULT_CHANNEL) {
        text.append(isLiteral(token) ? "?" : token.getText());
      } else if (!text.isEmpty() && text.charAt(text.length() - 1) != ' ') {
        text.append(' ');
      }
    }
    // Lists of any length are one statement.
    String line =
        text.toString()
            .strip()
            .replaceAll("\\?++", "?")
            .replaceAll("\\?(?: ?, ?-?\\?){2,}+", "?, ...");
    return QUERY.matcher(line).lookingAt() ? line : "";
  }

  /** A name in backquotes may be a path. */
  private static boolean isLiteral(Token token) {
    String type = String.valueOf(SqlBaseLexer.VOCABULARY.getSymbolicName(token.getType()));
    return token.getText().startsWith("`")
        ? !QUOTED_NAME.matcher(token.getText()).matches()
        : LITERAL_TOKEN.matcher(type).matches();
  }
}
