import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/** Serves Iceberg's reference catalog on loopback. The arguments are a port and a folder. */
class RestCatalog {
  public static void main(String[] arguments) throws Exception {
    var settings = Map.of("type", "jdbc", "uri", "jdbc:sqlite:" + arguments[1] + "/catalog.db", "warehouse", arguments[1], "jdbc.schema-version", "V1");
    var handler = new ServletContextHandler();
    handler.addServlet(new RESTCatalogServlet(new RESTCatalogAdapter(CatalogUtil.buildIcebergCatalog("test", settings, new Configuration()))), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    server.setHandler(handler);
    server.start();
    server.join();
  }
}
