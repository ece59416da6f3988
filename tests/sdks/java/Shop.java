import io.pyroscope.javaagent.ProfilerSdk;
import io.pyroscope.labels.v2.LabelsSet;
import io.pyroscope.labels.v2.Pyroscope;

/** The shop under today's SDK, which -javaagent starts. */
public final class Shop {
    /** Also gives checkout a span, as the SDK's OpenTelemetry extension would. */
    private static void tagged(String route, Runnable work) {
        ProfilerSdk sdk = new ProfilerSdk();
        if (route.equals("checkout")) {
            sdk.setTracingContext(0xf00d00000000cafeL, sdk.registerConstant("POST /cart"));
            sdk.setTraceId("0123456789abcdeffedcba9876543210");
        }
        Pyroscope.LabelsWrapper.run(new LabelsSet("route", route), work);
        sdk.setTracingContext(0, 0);
        sdk.clearTraceId();
    }

    public static void main(String[] args) throws Exception {
        Work.serve(args, Shop::tagged);
    }
}
