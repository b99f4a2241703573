import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.DriverManager;
import java.util.Properties;

/** Does as a BI tool: lists a database's columns, and then answers each line of its input, a query, with one value. */
class Report {
  public static void main(String[] arguments) throws Exception {
    var properties = new Properties();
    properties.setProperty("duckdb.read_only", "true");
    properties.setProperty("extension_directory", arguments[1]);
    properties.setProperty("autoinstall_known_extensions", "false");
    try (var connection = DriverManager.getConnection("jdbc:duckdb:" + arguments[0], properties)) {
      for (var columns = connection.getMetaData().getColumns(null, "main", "sales", "%"); columns.next(); ) {
        System.out.print(columns.getString("COLUMN_NAME") + " " + columns.getString("TYPE_NAME") + ";");
      }
      System.out.println();
      var queries = new BufferedReader(new InputStreamReader(System.in));
      for (String query; (query = queries.readLine()) != null; ) {
        var rows = connection.createStatement().executeQuery(query);
        System.out.println(rows.next() ? rows.getString(1) : "no rows");
      }
    }
  }
}
