import io.pyroscope.labels.LabelsSet;
import io.pyroscope.labels.Pyroscope;

/** The shop under an SDK of the 0.x line, which -javaagent starts. */
public final class Shop {
    private static void tagged(String route, Runnable work) {
        Pyroscope.LabelsWrapper.run(new LabelsSet("route", route), work);
    }

    public static void main(String[] args) throws Exception {
        Work.serve(args, Shop::tagged);
    }
}
